# Options of Salt's minion that Pinch does not honour, one to a line, with Salt's default if it has
# one. They are reported when a file sets them, and `config.get` finds their defaults here.
auth_retries: 0
auth_safemode: false
auto_accept: true
autosign_timeout: 120
backup_mode: ''
cache: localfs
cache_sreqs: true
cluster_mode: false
color_theme:
cython_enable: false
decrypt_pillar: []
decrypt_pillar_default: gpg
decrypt_pillar_delimiter: ':'
decrypt_pillar_renderers: [gpg]
disable_aes_with_tls: false
disable_returners: []
discovery: false
enable_zip_modules: false
engines: []
engines_dirs:
event_match_type: startswith
event_return:
ext_job_cache: ''
ext_pillar:
ext_pillar_first:
features: {}
file_recv: false
file_recv_max_size: 100
fileserver_backend: [roots]
fileserver_limit_traversal:
fips_mode: false
git_pillar_*:
gitfs_*:
gpg_cache: false
gpg_cache_backend: disk
gpg_cache_ttl: 86400
gpg_decrypt_must_succeed: true
grains_cache: false
grains_cache_expiration: 300
grains_refresh_pre_exec:
hgfs_update_interval: 60
id_function: {}
interface: 0.0.0.0
ipc_mode: ipc
ipc_write_buffer: 0
key_logfile:
key_pass:
keys.cache_driver: localfs_key
local: false
log_fmt_jid: '[JID: %(jid)s]'
log_fmt_minion_id: '[%(minion_id)s]'
log_granular_levels: {}
master_tops:
master_tries: -1
master_uri_format: default
max_event_size: 1048576
metadata_server_grains:
metrics:
minion_jid_queue_hwm: 100
minion_memory_headroom:
minion_memory_max:
minion_restart_command: []
minionfs_update_interval: 60
module_executors:
modules_max_memory: -1
on_demand_ext_pillar: [libvirt, virtkey]
open_mode: false
optimization_order: [0, 1, 2]
output_file:
outputter_dirs: []
pass_to_ext_pillars:
password: null
permissive_pki_access: false
pidfile: /var/run/salt-minion.pid
pillar.cache_driver: null
pillar_cache: false
pillar_cache_backend: disk
pillar_cache_ttl: 3600
pillar_opts: false
proxy_merge_*:
pub_ret: true
publisher_acl: {}
publisher_acl_blacklist: {}
range_server: 'range:80'
reactor:
reactor_niceness: null
reactor_refresh_interval: 60
reactor_worker_hwm: 10000
reactor_worker_threads: 10
rejected_retry: false
render_dirs: []
resolve_dns_fallback: true
resource_pillar_key: resources
restart_on_error: false
retry_dns_count: null
return:
returner_dirs: []
roots_update_interval: 60
s3fs_update_interval: 60
salt_cp_chunk_size: 65536
saltpip_*:
scheduler_before_connect: false
snapper_states: false
snapper_states_config: root
sock_pool_size: 1
source_interface_name: ''
source_publish_port: 0
source_ret_port: 0
ssh_merge_pillar: true
ssl: null
state_aggregate: false
state_compress_ids:
state_max_parallel: 0
strip_colors:
sudo_user: ''
svnfs_update_interval: 60
syndic_*:
system-environment:
tcp_authentication_retries: 5
tcp_pub_port: 4510
tcp_pull_port: 4511
tcp_reconnect_backoff: 1
thorium*:
tracing:
transport: zeromq
unique_jid: false
update_restart_services: []
update_url: false
use_os_truststore: false
use_superseded:
username: null
verify_env: true
whitelist_state_modules: []
winrepo_*:
zmq_monitor: true
