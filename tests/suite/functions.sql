SELECT format('- `%s`%s: %s', proname, CASE WHEN bool_and(pronamespace <> 11) THEN '\*' END,
    string_agg(format('(%s) → %s', array_to_string(proargtypes::oid[]::regtype[], ', '), prorettype::regtype), '; ' ORDER BY oid))
FROM pg_proc GROUP BY proname ORDER BY proname
