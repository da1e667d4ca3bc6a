SELECT DISTINCT unnest([coalesce(usage.model, fallback.model), caller_model]) AS model, day, terms
FROM (SELECT DISTINCT trace_id, model, caller_model, day, terms FROM work_serviced) AS usage
LEFT JOIN work_fallbacks AS fallback USING (trace_id)
