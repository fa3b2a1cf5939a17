warehouse:
  type: snowflake
  account: acme
  user: loader
  password: ${SNOWFLAKE_PASSWORD}
  database: ${RAW_DATABASE}
  schema: ${RAW_SCHEMA:-raw_data}
dbt:
  source_name: crm
defaults:
  tests: all
objects:
  - name: Account
    tags: [hourly]
    removed_fields: rename
    history: true
    contracts: true
    config:
      +schema: ${STAGING_SCHEMA:-staging}
      tags: crm
      post-hook: select 1
    columns:
      AnnualRevenue: {type: "number(18, 2)"}
      Tier__c:
        name: support_tier
        description: "{{ doc('support_tier') }}"
        data_tests: [not_null]
        meta: {owner: sales}
  - name: Contact
    materialized: table
    deletes: hard
    parent_fields: [Account.Name]
