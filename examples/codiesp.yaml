# Published clinical case reports coded in ICD-10 (CodiEsp, Barcelona Supercomputing Center).
# The data is not included. Copy this file into the folder that holds it.
pipeline: deeptag
data:
  type: notes
  train: train.csv
  valid: valid.csv
  test: test.csv
  id: id
  text: text
  labels: labels
  hierarchy: groups.csv
