dbt:
  source_name: awkward
defaults:
  tests: all
  config:
    persist_docs: {relation: true, columns: true}
objects:
  - Case
  - Group
  - name: Order
    history: true
  - OrderHistory
  - NoId__mdt
