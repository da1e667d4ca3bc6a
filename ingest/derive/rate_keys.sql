SELECT DISTINCT unnest([coalesce(usage.model, fallback.model), caller_model]) AS model, day, speed, geo
FROM (SELECT DISTINCT trace_id, model, caller_model, day, speed, geo FROM work_serviced) AS usage
LEFT JOIN work_fallbacks AS fallback USING (trace_id)
