base:
  '*':
    - base
  'role:sensor':
    - match: grain
    - sensor
