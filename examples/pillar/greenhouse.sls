site: North greenhouse
sensor:
  interval: 30
  probes:
    air: {bus: 1, address: '0x76'}
    soil: {bus: 1, address: '0x36'}
