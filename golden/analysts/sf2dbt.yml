hash_key: ${SF2DBT_HASH_KEY}
dbt:
  fiscal_calendar: true
  types: {currency: "decimal(38, 2)"}
objects:
  - name: Opportunity
    enrich: true
    field_history: true
    hash_fields: ["type:email"]
