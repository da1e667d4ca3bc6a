-- Labels that the user gave a trace. Each wins over a metadata key of the same name.
CREATE TABLE _tags (trace_id VARCHAR NOT NULL, key VARCHAR NOT NULL, value VARCHAR NOT NULL);
