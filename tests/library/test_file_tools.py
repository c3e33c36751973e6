"""The `file` functions that find, patch and inspect, and those on backups, beside stock Salt."""

import os
import shutil

from states.file_cases import FOLDER, File, Link, lay_out, snapshot

TEXT = "level=warn\npath=/a/b\nlevel=warn\n"
FILES = {
    "f": File(TEXT, 0o640, "daemon"),
    "g": TEXT.replace("/a/b", "/c"),
    "big.LOG": "x" * 3000,
    "link": Link("f"),
    "broken": Link("nothing"),
    "d/sub/a.log": "a",
    "empty/inner": FOLDER,
    "fix": "--- f\n+++ f\n@@ -1,3 +1,3 @@\n level=warn\n-path=/a/b\n+path=/d\n level=warn\n",
    "sums": f"{'a' * 32}  app.tar\n{'b' * 64}  other.tar\n{'c' * 64} *app.tar\n",
}

# Python expressions, all in one template. Each has a folder of its own, which `@` stands for.
CALLS = [
    "find('@')",
    "find('@/d*', type='f')",
    "find('@', iname='*.log', print='name,size,type,mode,user,group,md5')",
    "find('@', regex='[fg]', owner='daemon', group='1')",
    "find('@', type='d,l', mindepth=1, maxdepth=1, print='name')",
    "find('@', type='f', size='+2k')",
    "find('@', type='f', size='-1', mtime='-1d')",
    "find('@', mtime='+1w', print='path mtime')",
    "find('@', 'delete', name='*.log')",
    "find('@', name='d', delete='d')",
    "find('@', delete='a', test=True)",
    *(f"find('@', {mistake})" for mistake in ("type='x'", "size='z'", "colour='a'", "owner='n-o'")),
    "patch('@/f', '@/fix').stdout",
    "patch('@', '@/fix', dry_run=True).stdout",
    "patch('@/g', '@/fix', options='--no-backup-if-mismatch').retcode",
    "sed('@/f', 'warn$', 'info').retcode",
    "sed('@/f', '/a/', '/x/', limit='^path', backup='').stdout",
    "sed('@/f', '=', ':', limit='path', negate_match=True, backup='.old').stderr",
    "sed('@/f', '.', 'x', escape_all=True).retcode",
    "sed('@/nothing', 'a', 'b')",
    "sed_contains('@/f', '/a/b')",
    "sed_contains('@/f', 'warn', limit='path')",
    "psed('@/g', '^LEVEL=(.)', '\\\\1', flags='IM')",
    "contains_glob('@/f', '*path=*')",
    "contains_glob('@/f', 'path')",
    "seek_read('@/f', 4, 6)",
    "seek_write('@/f', 'ab'.encode(), 3)",
    "truncate('@/f', 5)",
    "lstat('@/link').st_mode",
    "lstat('@/f') | list",
    "lstat('@/nothing')",
    "statvfs('@') | list",
    *(f"statvfs('@').{key}" for key in ("f_blocks", "f_flag", "f_frsize", "f_namemax")),
    *(f"diskusage('@/{name}')" for name in ("", "f", "nothing")),
    "link('@/f', '@/h') and salt.file.is_hardlink('@/f')",
    "is_hardlink('@/f')",
    "is_hardlink('@/nothing')",
    *(f"{ask}('/dev/null')" for ask in ("is_chrdev", "is_blkdev", "is_fifo")),
    "get_devmm('/dev/null') | list",
    "get_devmm('@/f') | list",
    "mknod_fifo('@/p', user='bin') | dictsort",
    "mknod_chrdev('@/c', 1, 3, mode='0666') | dictsort",
    "mknod('@/new/p', 'p', group='bin') | dictsort",
    "rmdir('@/empty')",
    "rmdir('@/empty', recurse=True, verbose=True) | dictsort",
    "rmdir('@/d/sub', verbose=True) | dictsort",
    "rmdir('@/empty/inner', older_than=1)",
    "makedirs_perms('@/a/b', 'bin', 'bin', '0750')",
    "chattr('@/f', '@/g', operator='add', attributes='d') and salt.file.lsattr('@/f')",
    "chattr('@/nothing', operator='remove', attributes='d')",
    "check_perms('@/f', {}, 'bin', 'daemon', '0600') | map('dictsort') | list",
    "get_diff('@/f', '@/g')",
    "get_diff('@/f', '@/g', show_filenames=False)",
    "get_diff('@/f', '@/g', show_changes=False)",
    "get_diff('@/f', '@/link')",
    "extract_hash('@/sums', file_name='/srv/app.tar') | dictsort",
    "extract_hash('@/sums', '', source='http://host/app.tar') | dictsort",
    "extract_hash('@/sums', 'sha512')",
    "source_list(['salt://none', '@/nothing', {'@/d': 'own'}], 'sum', 'base') | list",
    "source_list('salt://none', 'sum', 'base') | list",
    "apply_template_on_contents('{{ a }}{{ b }}', 'jinja', {'a': 1}, {'a': 2, 'b': 3}, 'base')",
    "pardir()",
    *(
        f"check_managed_changes('@/{name}', '@/g', '', '', 2, 2, 600, None, '', '', '', 'base')"
        for name in ("f", "g", "new")
    ),
    "check_managed('@/g', '@/g', '', '', '', '', None, None, '', '', '', 'base') | list",
    "check_managed('@/new', '@/g', '', '', '', '', None, None, '', '', '', 'base') | list",
    "check_managed('@/f', '@/none', '', '', '', '', None, None, '', '', '', 'base') | list",
    "manage_file('@/f', '', {}, '@/g', {}, 'bin', '', '600', None, 'base', '') | dictsort",
    "manage_file('@/a/b', '', {}, '', {}, '', '', None, None, 'base', '', 1, contents='c').name",
]


def test_as_stock_salt(oracle, tmp_path):
    root, template = tmp_path / "cases", tmp_path / "template"
    lines = [
        f"{{{{ [salt.file.{call.replace('@', f'{root}/{number}')}] }}}}"
        for number, call in enumerate(CALLS)
    ]
    template.write_text("\n".join(lines))
    answers, files = [], []
    for side in (oracle.stock, oracle.pinch):
        shutil.rmtree(root, ignore_errors=True)
        for number in range(len(CALLS)):
            lay_out(root / str(number), FILES)
            os.utime(root / str(number) / "g", (1000, 2000))
        file = tmp_path / side.__name__
        outcome = side("state.single", "file.managed", file, source=template, template="jinja")
        assert file.exists(), outcome
        answers.append(dict(zip(CALLS, file.read_text().splitlines(), strict=True)))
        files.append(snapshot(root))
    assert answers[1] == answers[0]
    assert files[1] == files[0]


def test_backups(oracle, tmp_path):
    seen = []
    for side in (oracle.stock, oracle.pinch):
        file = tmp_path / side.__name__ / "f"
        lay_out(file.parent, {"f": "1\n"})
        for text in ("twenty", "three"):
            side("state.single", "file.managed", file, contents=text, backup="minion")
        listed = side("file.list_backups", file).value
        assert side("file.list_backups_dir", f"{file.parent}/", 1).value == {
            "f": {"0": listed["0"]}
        }
        assert side("file.restore_backup", file, 1).value == {
            "result": True,
            "comment": f"Successfully restored {listed['1']['Location']} to {file}",
        }
        assert side("file.remove_backup", file, 1).value["result"] is True
        assert "does not exist" in side("file.delete_backup", file, 7).value["comment"]
        left = side("file.list_backups", file).value.values()
        seen.append([file.read_text(), *((one["Size"], len(one["Backup Time"])) for one in left)])
    assert seen[1] == seen[0] == ["1\n", (6, 31), (2, 31)]


def test_open_files(oracle, tmp_path):
    with (tmp_path / "f").open("w") as file:
        assert oracle.pinch("file.open_files").value[file.name] == [os.getpid()]
        assert file.name in oracle.pinch("file.open_files", by_pid=True).value[str(os.getpid())]


def test_where_stock_crashes_or_loses_data(oracle, tmp_path):
    lay_out(tmp_path, {**FILES, "two words": "x" * (1 << 20) + "needle"})
    found = oracle.pinch("file.find", tmp_path, grep="xn.edle", exec="stat -c %s {}").value
    assert found == [f"stat -c %s {tmp_path}/two words:\n1048582\n\n"]
    oracle.pinch("file.psed", tmp_path / "g", "e", "E", flags="M", multi=True)
    assert (tmp_path / "g").read_text() == "lEvel=warn\npath=/c\nlEvel=warn\n"
    oracle.pinch("file.sed", tmp_path / "link", "warn", "it's")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "f").read_text() == TEXT.replace("warn", "it's")

    before = snapshot(tmp_path)
    assert oracle.pinch("file.find", tmp_path, name="g", exec="rm {}", test=True).value
    assert "invalid file type" in oracle.pinch("file.find", tmp_path, delete=False).value
    assert oracle.pinch("file.sed", tmp_path / "f", "a(", "b").value["retcode"] == 1
    assert oracle.pinch("file.sed", tmp_path / "f", "a", "b", options="-i -e").status != 0
    assert "limit" in oracle.pinch("file.psed", tmp_path / "f", "a", "b", limit="c").stderr
    assert "16 MiB" in oracle.pinch("file.seek_read", tmp_path / "f", 1 << 30, 0).stderr
    assert snapshot(tmp_path) == before
