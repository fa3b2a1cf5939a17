dbt:
  compat: fivetran
  compat_schema: ${FIVETRAN_SCHEMA:-salesforce}
objects: [Order, Product2]
