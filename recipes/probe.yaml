# The linear probe: logistic regression on a frozen encoder's mean over time.
task: probe
start_from: encoder
data:
  dataset: ptb-xl
  labels:
    NORM: [superclasses/NORM]
    MI: [superclasses/MI]
    STTC: [superclasses/STTC]
    CD: [superclasses/CD]
    HYP: [superclasses/HYP]
