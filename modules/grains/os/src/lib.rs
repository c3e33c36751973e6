//! The distribution, the kernel and the agent's own process.

mod architecture;
mod distribution;
mod init;
mod kernel;
mod locale;
mod minion;
mod names;
mod python;

pinch_sdk::module! {
    grains "core": [
        distribution::release,
        architecture::osarch,
        kernel::kernel,
        kernel::selinux,
        init::init,
        init::systemd,
        locale::locale_info,
        minion::identity,
        minion::process,
        python::python,
    ]
}
