orgs:
  prod:
    source_name: salesforce
    schema: raw_data
  sandbox: {}
objects: [Account]
