//! How much memory this process may use.

use std::sync::LazyLock;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Assumed where the system does not say.
const UNKNOWN_BYTES: u64 = 8 << 30;

/// The least of the machine's memory, its control group's, and the process's resource limits.
pub fn available_memory() -> u64 {
    static INSTALLED: LazyLock<u64> = LazyLock::new(|| installed().unwrap_or(UNKNOWN_BYTES));
    // A program may lower these at any time.
    resource_limit().map_or(*INSTALLED, |limit| limit.min(*INSTALLED))
}

/// Whether so many more `bytes` are within the process's resource limits. Those count what other
/// libraries have mapped and not used, so only the allocator can tell.
pub fn can_allocate(bytes: usize) -> bool {
    if resource_limit().is_none() {
        return true;
    }
    let mut untouched = Vec::<u8>::new();
    let is_granted = untouched.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(untouched);
    is_granted
}

fn installed() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let ours = sysinfo::get_current_pid().ok()?;
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[ours]), false, nothing);
    let groups = [system.cgroup_limits(), system.process(ours).and_then(|it| it.cgroup_limits())];
    let limits = groups.into_iter().flatten().map(|group| group.total_memory);
    limits.chain([system.total_memory()]).filter(|&bytes| bytes > 0).min()
}

#[cfg(unix)]
fn resource_limit() -> Option<u64> {
    let resources = [rlimit::Resource::AS, rlimit::Resource::DATA];
    let limits = resources.into_iter().filter_map(|resource| resource.get_soft().ok());
    limits.filter(|&limit| limit != rlimit::INFINITY).min()
}

#[cfg(not(unix))]
fn resource_limit() -> Option<u64> {
    None
}

/// What the cache, a sort for a write, or an index build may hold.
pub fn working_memory() -> u64 {
    (available_memory() / 8).min(512 << 20)
}
