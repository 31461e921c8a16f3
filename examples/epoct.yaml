# Febrile children in Tanzania (Keitel and colleagues, 2017): 33 questions, 8 diagnoses.
# The data is not included. Put it beside this file, or: --set data.train=/path/to/epoct.csv
pipeline: modn
data:
  type: table
  train: epoct.csv
  id: child
  targets: [dxfinal_*]
  categorical:
    [hist_*, lab_bcx_id_d0, lab_urine_cx_id, lab_urine_type_d0, symp_complaint_o_d0]
questions:
  dem_agem: {wording: Age, unit: months}
  signv_temp_d0: {wording: Temperature, unit: °C}
  signv_hr1_d0: {wording: Heart rate, unit: per minute}
  signv_rr1_d0: {wording: Respiratory rate, unit: per minute}
  lab_*: {cost: 5}
