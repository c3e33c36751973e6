//! What this process's control groups allow it, in version 1, version 2 or a mix of both.

use std::path::{Path, PathBuf};

pub struct Cgroups {
    memberships: String,
    mounts: String,
}

pub struct MemoryLimit {
    pub bytes: u64,
    /// The group that has this limit, which other processes may share.
    pub group: PathBuf,
}

impl Cgroups {
    pub fn of_this_process() -> Self {
        let read = |path| text(Path::new(path));
        Self { memberships: read("/proc/self/cgroup"), mounts: read("/proc/self/mountinfo") }
    }

    /// The least that any quota or cpuset allows.
    pub fn cpus(&self) -> Option<f64> {
        let quotas = self.lineage("cpu").into_iter().filter_map(|group| quota(&group));
        let sets = self.lineage("cpuset").into_iter().flat_map(|group| {
            ["cpuset.cpus.effective", "cpuset.effective_cpus"].map(|name| text(&group.join(name)))
        });
        quotas.chain(sets.filter_map(|list| count_cpus(&list))).min_by(f64::total_cmp)
    }

    pub fn memory(&self) -> Option<MemoryLimit> {
        let limit_of = |group: PathBuf| {
            let files = ["memory.max", "memory.high", "memory.limit_in_bytes"];
            let own = files.map(|name| text(&group.join(name)).trim().parse().ok());
            let bytes = own.into_iter().flatten().min()?;
            Some(MemoryLimit { bytes, group })
        };
        let lineage = self.lineage("memory");
        // In version 1 this tells of the groups above a container's own, which it cannot see.
        let hidden = lineage.last().and_then(|group| {
            let bytes = field(&text(&group.join("memory.stat")), "hierarchical_memory_limit ")?;
            Some(MemoryLimit { bytes, group: group.clone() })
        });
        lineage.into_iter().filter_map(limit_of).chain(hidden).min_by_key(|limit| limit.bytes)
    }

    /// The folders of this process's group for a controller and of those above it, nearest first.
    fn lineage(&self, controller: &str) -> Vec<PathBuf> {
        let lists = |list: &str| list.split(',').any(|name| name == controller);
        let groups =
            || self.memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let (path, is_v1) = match groups().find(|(controllers, _)| lists(controllers)) {
            Some((_, path)) => (Some(path), true),
            None => (groups().find(|(list, _)| list.is_empty()).map(|(_, path)| path), false),
        };
        let through_mount = |line: &str| {
            let (mount, system) = line.split_once(" - ")?;
            let fits = match system.split(' ').collect::<Vec<_>>()[..] {
                ["cgroup", _, options] => is_v1 && lists(options),
                ["cgroup2", ..] => !is_v1,
                _ => false,
            };
            let mut places = mount.split(' ').skip(3).filter(|_| fits).map(unescape);
            let (root, mounted_at) = (places.next()?, places.next()?);
            let inside = Path::new(path?).strip_prefix(root).ok()?;
            Some(inside.ancestors().map(|group| mounted_at.join(group)).collect())
        };
        // A later mount hides an earlier one.
        self.mounts.lines().rev().find_map(through_mount).unwrap_or_default()
    }
}

/// What a group holds that the kernel cannot drop and read again.
pub fn memory_in_use(group: &Path) -> u64 {
    let stat = text(&group.join("memory.stat"));
    let sum = |names: [&str; 2]| Some(field(&stat, names[0])? + field(&stat, names[1])?);
    sum(["total_rss ", "total_shmem "]).or_else(|| sum(["anon ", "shmem "])).unwrap_or(0)
}

/// Empty if the file cannot be read: each kernel has only some of them.
pub fn text(path: &Path) -> String {
    std::fs::read(path)
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        .unwrap_or_default()
}

/// The number on the line that starts with `label`.
pub fn field(text: &str, label: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

fn quota(group: &Path) -> Option<f64> {
    let files = ["cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"];
    let both = files.map(|name| text(&group.join(name))).concat();
    // No quota reads `max` or `-1`.
    let mut numbers = both.split_whitespace().map(|word| word.parse::<u64>().ok());
    let (quota, period) = (numbers.next()??, numbers.next()??);
    (period > 0).then(|| quota as f64 / period as f64)
}

/// Counts a list such as `0-2,5`.
pub fn count_cpus(list: &str) -> Option<f64> {
    let count = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(f64::from(last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)?) + 1.0)
    };
    list.trim().split(',').map(count).sum()
}

fn unescape(word: &str) -> PathBuf {
    word.replace(r"\040", " ").replace(r"\134", r"\").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cgroups(memberships: &str, mounts: &str, files: &[(&str, &str)]) -> (Cgroups, impl Drop) {
        let root = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{content}\n")).unwrap();
        }
        let mounts = mounts.replace("ROOT", root.path().to_str().unwrap());
        (Cgroups { memberships: memberships.into(), mounts }, root)
    }

    const V2: &str =
        "22 1 0:5 / /proc rw - proc proc rw\n30 22 0:26 / ROOT rw shared:9 - cgroup2 cgroup2 rw";

    #[test]
    fn the_tightest_limit_along_the_hierarchy_counts() {
        let files = [
            ("slice/unit/cpu.max", "150000 100000"),
            ("slice/cpu.max", "25000 50000"),
            ("slice/unit/memory.max", "max"),
            ("slice/unit/memory.high", "9000"),
            ("slice/memory.max", "8000"),
            ("slice/memory.stat", "anon 100\nanon_thp 7\nfile 5000\nshmem 20"),
            ("other/memory.max", "1"),
        ];
        let (groups, _root) = cgroups("0::/slice/unit\n", V2, &files);
        let limit = groups.memory().unwrap();
        assert_eq!((groups.cpus(), limit.bytes), (Some(0.5), 8000));
        assert_eq!(memory_in_use(&limit.group), 120);
    }

    #[test]
    fn a_cpuset_counts_where_it_is_tighter_than_the_quota() {
        let files = [("unit/cpu.max", "800000 100000"), ("unit/cpuset.cpus.effective", "0-1,5")];
        assert_eq!(cgroups("0::/unit\n", V2, &files).0.cpus(), Some(3.0));
    }

    #[test]
    fn no_limit_is_none() {
        let files =
            [("cpu.max", "max 100000"), ("memory.max", "max"), ("cpuset.cpus.effective", "")];
        let (groups, _root) = cgroups("0::/\n", V2, &files);
        assert!(groups.cpus().is_none() && groups.memory().is_none());
        let (groups, _root) = cgroups("", "", &[]);
        assert!(groups.cpus().is_none() && groups.memory().is_none());
    }

    #[test]
    fn version_1_in_a_container_that_sees_only_its_own_group() {
        let memberships = "5:cpu,cpuacct:/docker/a b/app\n4:memory:/docker/a b/app\n0::/\n";
        let mounts = "31 1 0:27 /docker/a\\040b ROOT/cpu ro - cgroup cgroup rw,cpu,cpuacct\n\
                      32 1 0:28 /docker/a\\040b ROOT/memory ro - cgroup cgroup rw,memory\n\
                      33 1 0:29 / ROOT/unified rw - cgroup2 cgroup2 rw";
        let files = [
            ("cpu/app/cpu.cfs_quota_us", "-1"),
            ("cpu/app/cpu.cfs_period_us", "100000"),
            ("cpu/cpu.cfs_quota_us", "125000"),
            ("cpu/cpu.cfs_period_us", "100000"),
            ("memory/app/memory.limit_in_bytes", "9223372036854771712"),
            (
                "memory/memory.stat",
                "shmem 1\nhierarchical_memory_limit 4096\ntotal_rss 30\ntotal_shmem 4",
            ),
        ];
        let (groups, _root) = cgroups(memberships, mounts, &files);
        let limit = groups.memory().unwrap();
        assert_eq!((groups.cpus(), limit.bytes), (Some(1.25), 4096));
        assert_eq!(memory_in_use(&limit.group), 34);
    }
}
