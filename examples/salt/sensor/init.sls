{% from 'map.jinja' import root, sensor %}
{% set data = root ~ '/var/lib/sensor' %}

sensor data:
  file.directory:
    - name: {{ data | json }}
    - mode: '0750'
    - makedirs: True

sensor settings:
  file.managed:
    - name: {{ (root ~ '/etc/sensor.conf') | json }}
    - source: salt://sensor/files/sensor.conf.jinja
    - template: jinja
    - context: {{ sensor | json }}
    - mode: '0640'
    - makedirs: True

{% for probe in sensor.probes %}
calibrate {{ probe }}:
  cmd.script:
    - source: salt://sensor/files/calibrate.sh
    - args: {{ probe }}
    - cwd: {{ data | json }}
    - creates: {{ (data ~ '/' ~ probe ~ '.offset') | json }}
    - require:
      - file: sensor data
{% endfor %}

# On a device this would restart a service.
reload sensor:
  cmd.run:
    - name: date >> reloads.log
    - cwd: {{ data | json }}
    - require:
      - file: sensor data
    - onchanges:
      - file: sensor settings
