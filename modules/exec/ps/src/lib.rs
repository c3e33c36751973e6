//! Processes, and what they use. The figures are those of Python's psutil, read from `/proc`.

mod details;
mod kernel;
mod process;
mod programs;
mod selection;
mod system;

pinch_sdk::module! {
    functions "ps": [
        selection::get_pid_list, selection::kill_pid, selection::pgrep, selection::pkill,
        selection::status, details::proc_info, details::top,
        system::boot_time, system::cpu_percent, system::cpu_times, system::disk_io_counters,
        system::disk_partition_usage, system::disk_partitions, system::disk_usage,
        system::get_users, system::network_io_counters, system::num_cpus, system::swap_memory,
        system::total_physical_memory, system::virtual_memory,
        programs::lsof, programs::netstat, programs::psaux, programs::ss,
    ],
    states "process": [selection::absent],
}
