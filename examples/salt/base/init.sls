{% from 'map.jinja' import root %}

hostname:
  file.managed:
    - name: {{ (root ~ '/etc/hostname') | json }}
    - contents: {{ grains.id }}
    - makedirs: True

motd:
  file.managed:
    - name: {{ (root ~ '/etc/motd') | json }}
    - source: salt://base/files/motd.jinja
    - template: jinja
    - makedirs: True
