base:
  'greenhouse-*':
    - greenhouse
