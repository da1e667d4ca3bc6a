-- The one place where tokens meet rates. Each is null where tokens of a class with no published rate were used.
CREATE OR REPLACE TEMP MACRO charge(tokens, rate) AS
    CASE WHEN tokens > 0 THEN tokens::DECIMAL(20, 0) * rate ELSE 0 END;

CREATE OR REPLACE TEMP MACRO charges(fresh, output, read, written, long_lived, rates) AS {
    'input': charge(fresh, rates.input),
    'output': charge(output, rates.output),
    'cache_read': charge(read, rates.cache_read),
    'cache_write': charge(written - long_lived, rates.cache_write),
    'cache_write_1h': charge(long_lived, rates.cache_write_1h)
};

CREATE OR REPLACE TEMP MACRO no_charges() AS
    {'input': 0, 'output': 0, 'cache_read': 0, 'cache_write': 0, 'cache_write_1h': 0};

CREATE OR REPLACE TEMP MACRO total_of(usd) AS
    (usd.input + usd.output + usd.cache_read + usd.cache_write + usd.cache_write_1h)::DECIMAL(38, 12);

-- A refusal before any output has been free since 2026-06-02. From 2026-09-24 three categories are billed again.
CREATE OR REPLACE TEMP MACRO is_free_refusal(category, output_tokens, day) AS coalesce(
    output_tokens = 0 AND day >= DATE '2026-06-02' AND category IS NOT NULL
        AND NOT (day >= DATE '2026-09-24' AND category IN ('bio', 'frontier_llm', 'reasoning_extraction')),
    false
);

CREATE OR REPLACE TEMP MACRO may_be_billed(category, day) AS category = 'unknown' AND day >= DATE '2026-09-24';
