//! Which files a call reads, writes and deletes, and which lines it adds.

use briefgate_shell::{Access, Analysis, Effects, Extent, File};

use crate::{Machine, PROJECT, check, short};

/// A folder is shown with `/+` if a part of it is reached, and with `/*` if all of it is.
fn files(effects: &Effects) -> Vec<String> {
    let show = |file: &File| {
        let access = match file.access {
            Access::Name => return None,
            Access::Read => "read",
            Access::Write => "write",
            Access::Delete => "delete",
        };
        let extent = match file.extent {
            Extent::Itself => "",
            Extent::Part => "/+",
            Extent::Whole => "/*",
        };
        Some(format!("{access} {}{extent}", Vec::from_iter(file.spellings().map(short)).join("=")))
    };
    let mut files: Vec<String> = Vec::new();
    for file in effects.files().filter_map(show) {
        files.extend((!files.contains(&file)).then_some(file));
    }
    files
}

fn added(effects: &Effects) -> Vec<String> {
    effects.added_lines().iter().map(|(path, line)| format!("{}: {line}", short(path))).collect()
}

#[test]
fn redirections_read_and_write() {
    check(
        files,
        &[
            (
                "x < a > b 2>> c &> d >| e 3<> f >& g",
                "read a; write c; read f; write f; write b; write d; write e; write g",
            ),
            ("x > /dev/null 2>&1 >&2 <&3 2>&-", ""),
            ("> a; echo $(< b); while read v; do :; done < c", "write a; read b; read c"),
            ("(cd app; echo) > a", "write a"),
            ("cat <<E > \"$(pwd)/a\"\nE", "write a"),
        ],
    );
}

#[test]
fn readers_and_searchers_read() {
    check(
        files,
        &[
            (
                "cat -n .env - ../q; head -n 5 a; tail -f -- -b",
                "read .env; read /home/me/q; read a; read -b",
            ),
            ("cat .en* $D/a app/$F", "read .env; read /…/a; read app/…"),
            (
                "grep -r 'process\\.env' app; grep -e .env -f list Makefile",
                "read app/+; read list; read Makefile",
            ),
            ("grep -rn x; echo | grep .env", "read ./+"),
            ("rg -g '*.env' -g '!a' -t rust .env", "read *.env; read ./+"),
            (
                "sed -n 1p .env; awk -F: '{print}' a; jq .env b.json",
                "read .env; read a; read b.json",
            ),
            (
                "source .env; bash run.sh; ./tool; python app/m.py a.txt",
                "read .env; read run.sh; read tool; read app/m.py; read a.txt",
            ),
            (
                "cd app; git show HEAD:.env; git diff main -- a.rs",
                "read .env; read app/.env/+; read app/a.rs",
            ),
            (
                "curl -d @.env -F f=@a -F 'g=<b;type=x' -T c -d me@x=1 http://h/.env",
                "read .env; read a; read b; read c; read x=1",
            ),
            (
                "sed '' .env; cat app; grep a docs; yq .a.b b.yml; jq --arg a b .c c.json",
                "read .env; read b.yml; read c.json",
            ),
            ("curl h/.env; git log -- .env; git diff --stat .env; make app; kubectl get app", ""),
            (
                "git log -p .env; git diff --stat -p Makefile; kubectl apply -f app",
                "read .env; read Makefile; read app/+",
            ),
            ("fd . app -x cat; fd -H '^\\.env$' -x cat {}", "read app/…; read .env"),
            (
                "find . -iname '.ENV*' -exec cat {} +",
                "read .ENV…; read .ENV; read .env…; read .env",
            ),
            (
                "grep -r a --include='{b,c}*' app; rg a -g '**/*' app",
                "read b*; read b; read c*; read c; read app/+",
            ),
            ("curl file:///etc/hosts", "read /etc/hosts/+"),
            ("echo .env | xargs cat; find . -name key -exec cat {} \\;", "read .env; read key"),
            (
                "ls -l .env app; test -f .env; stat .env; echo .env; git commit -m .env; find . -name .env",
                "",
            ),
        ],
    );
}

#[test]
fn a_path_given_to_an_unlisted_program_is_a_read() {
    check(
        files,
        &[
            (
                "x build Makefile app 'docs/my notes.md'",
                "read Makefile; read app/+; read docs/my notes.md",
            ),
            ("x --config=.env", "read .env"),
            ("x -capp/a.rs", "read app/a.rs"),
            ("x @.env", "read @.env; read .env"),
            ("x 'see the app/.env' --message .env https://h/.env", ""),
        ],
    );
}

#[test]
fn writers_write_and_removers_delete() {
    check(
        files,
        &[
            (
                "touch a; mkdir -pm 700 b; truncate -s 0 c; tee -a d; dd if=e of=f",
                "write a; write b; write c; write d; read e; write f",
            ),
            ("chmod 600 a; chmod -x b; chown -R me app", "write a/+; write b/+; write app/*"),
            (
                "sed -i s/a/b/ a; sed -i '' -e p b; sed -Ei.elf p c; sed --in-pl p d",
                "write a; write b; write c; write d",
            ),
            (
                "perl -pi -e 's/a/b/' a; sort -o b c; sed 'w d' e",
                "write a; write b; read c; read e; write d",
            ),
            (
                "cp .env a; cp .env docs; cp -t new .env Makefile",
                "read .env; write a; write docs/.env; write new/.env; write new/Makefile; read Makefile",
            ),
            (
                "mv app old; mv .env docs/",
                "delete app/*; write old/*; delete .env; write docs/.env",
            ),
            (
                "rm a; rm -rf app .env; rm --rec b; rmdir c",
                "delete a; delete app/*; delete .env; delete b/*; delete c",
            ),
            ("rsync -a --delete app/ docs", "read app/+; delete docs/*"),
            (
                "tar czf a.tgz -C app vault; tar -xf b.tgz -C docs",
                "write a.tgz; read app/vault/+; read b.tgz; write docs/+",
            ),
            (
                "curl -sSLo a h; wget -O b h; unzip c.zip -d docs",
                "write a; write b; read c.zip; write docs/+",
            ),
            ("find app -delete", "delete app/*; delete app/…/*"),
            ("find . -name '*.o' -not -name a.o -delete", "delete ….o"),
            ("find app -mtime +1 | xargs rm", "delete app/…"),
            (
                "git rm -r app; git rm --cached .env; git mv Makefile m",
                "delete app/*; delete Makefile; write m",
            ),
            (
                "git checkout -- .env; git checkout dev app; git restore Makefile; git restore --staged a",
                "write .env; write app/*; write Makefile",
            ),
            (
                "prettier --check .env; npx prettier --write Makefile; black --check app",
                "read .env; write Makefile; read app/+",
            ),
            ("sudo tee /etc/hosts", "write /etc/hosts"),
            (
                "mkdir -p app new; rsync -an --delete app/ docs; vim .env",
                "write new; read .env; write .env",
            ),
            (
                "chmod 755 app; chmod -R 755 docs; git restore . vendor",
                "write app/+; write docs/*; write ./+; write vendor/*",
            ),
            (
                "cp -r /tmp/app .; prettier --write 'app/**/*.rs'",
                "read /tmp/app/+; write app/*; write app/a.rs; write app/b.rs",
            ),
            (
                "cd app; tar xf /a.tar; cd ../docs; unzip -l /a.zip",
                "read /a.tar; write app/+; read /a.zip",
            ),
            (
                "curl -O h/a; wget -P app 'https://h/b?c'; wget -qO- h/d",
                "write a; write app/+; write app/b",
            ),
            (
                "prettier --write app --ignore-path .env --ignore-pattern docs",
                "write app/+; read .env",
            ),
            ("gunzip a.gz; ln -s /b.c", "delete a.gz; write a; read /b.c; write b.c"),
            (
                "aws s3 cp /a.c app/; docker cp /b.c app",
                "read /a.c; write app/a.c; read /b.c; write app/b.c",
            ),
            ("grep -rl a app | xargs sed -i s/a/b/", "read app/+; write app/…"),
            ("rm $(git ls-files app Makefile)", "delete app/…; delete Makefile"),
        ],
    );
}

#[test]
fn a_path_is_given_with_and_without_its_links_resolved() {
    check(
        files,
        &[
            ("cat short/key", "read short/key=app/vault/key"),
            ("cd short && touch new", "write short/new=app/vault/new"),
            ("cat short/../a.rs", "read a.rs=app/a.rs"),
            ("cat /loop/a", "read /loop/a"),
        ],
    );
}

#[test]
fn in_a_line_that_does_not_parse_every_word_may_be_a_file() {
    check(
        files,
        &[
            ("x \".env", "read x/+; write x; read .env; write .env"),
            ("rm '.env", "read rm/+; delete rm/*; read .env; delete .env"),
        ],
    );
}

#[test]
fn added_lines_follow_the_text_to_its_file() {
    check(
        added,
        &[
            ("echo a b > f; echo -e 'c\\nd' >> g; echo e 2> h", "f: a b; g: c; g: d"),
            ("printf '%s=%d\\n' a 1 b 2 > f", "f: a=1; f: b=2"),
            ("v=1; cat > f <<E\na $v\nE\ncat <<'E' >> g\nb $v\nE", "f: a 1; g: b $v"),
            ("echo a | sudo tee f g > /dev/null; tee h <<< b", "f: a; g: a; h: b"),
            ("{ echo a; cat q; echo b >&2; echo c; } > f", "f: a; f: c"),
            (
                "echo a | sort | cat - > f; sh -c 'echo b' > g; echo c > >(tee h)",
                "f: a; g: b; h: c",
            ),
            ("echo \"key=$KEY\" > f; x > g", "f: key=…"),
            ("sed -i 's/old/new\\/er/g; s|gone||; /x/d' f", "f: new/er"),
            ("sed -i -e '2a one' -e '/s/i\\' -e two f; sed s/a/b/ q > g", "f: one; f: two; g: b"),
            ("perl -pi -e 's/a/b/' f; sd a c g", "f: b; g: c"),
            ("echo a > t; echo b >> t; mv t f; cat t > g", "t: a; t: b; f: a; f: b; g: a; g: b"),
            ("git apply <<E\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\nE", "f: b"),
            ("apply_patch <<E\n*** Begin Patch\n*** Add File: f\n+a\n*** End Patch\nE", "f: a"),
        ],
    );
}

#[test]
fn a_patch_gives_each_file_its_own_lines() {
    let patched = |text| {
        let mut analysis = Analysis::new(&Machine);
        analysis.patch(PROJECT, text);
        let effects = analysis.finish();
        [files(&effects), added(&effects)].concat().join("; ")
    };
    let codex = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-x\n *** Delete File: f\n+y\n--- z\n+++ w\n\
                 *** Delete File: c\n*** Add File: d\n+*** Delete File: e\n*** End Patch";
    assert_eq!(
        patched(codex),
        "delete a; write b; delete c; write d; b: y; b: ++ w; d: *** Delete File: e"
    );
    let unified = "diff --git a/a b/a\n--- a/a\n+++ /dev/null\n-x\n--- /dev/null\n+++ b/b\t2020\n+y\n\
                   rename from c\nrename to d\n";
    assert_eq!(patched(unified), "delete a; write b; delete c; write d; b: y");
}

#[test]
fn an_edit_adds_only_the_lines_that_were_not_there() {
    let mut analysis = Analysis::new(&Machine);
    analysis.edit(PROJECT, "vendor/lib/x.c", &[Access::Write], (Some("a\nb\nc"), "a\nc\nd\nc"));
    let effects = analysis.finish();
    assert_eq!(added(&effects), ["vendor/lib/x.c: d", "vendor/lib/x.c: c"]);
    assert_eq!(effects.commands[0].branch(&Machine).as_deref(), Some("stable"));
}
