# The twin, with strikes allowed. A strike at something fixed far exceeds the force limit.
kind: twin
strike:
  allowed: true
