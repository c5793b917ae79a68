package expect_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/shelltest"
)

// snapshotTest writes the script t.stomp, which compares a body with a snapshot, and tests it.
func snapshotTest(t *testing.T, body, flags string, args ...string) shelltest.Result {
	t.Helper()
	shelltest.Write(t, "t.stomp", "subscribe q\nsend q "+syntax.Quote(body)+"\nexpect message --snapshot s/order.json "+flags)
	return shelltest.Run("", append([]string{"test", "t.stomp"}, args...)...)
}

func wantSnapshot(t *testing.T, want string) {
	t.Helper()
	if got := shelltest.Read(t, "s/order.json"); got != want {
		t.Fatalf("the snapshot holds:\n%s", got)
	}
}

func wantNoSnapshot(t *testing.T) {
	t.Helper()
	if _, err := os.Stat("s"); err == nil {
		t.Fatal("a snapshot was written")
	}
}

func TestASnapshotIsWrittenOnlyByUpdateAndOnlyIfItDiffers(t *testing.T) {
	shelltest.InFolder(t)
	const order = `{"total":20.0,"id":"a1","items":[{"n":9007199254740993,"at":{"s":1}}],"tag":"<id>","none":{}}`
	const flags = "--ignore id --ignore items.*.at"
	const laidOut = `{
  "id": "<any>",
  "items": [
    {
      "at": "<any>",
      "n": 9007199254740993
    }
  ],
  "none": {},
  "tag": "<<id>",
  "total": 20.0
}
`
	changed := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(order) }
	snapshotTest(t, order, flags).Want(t, 1, "no such file", "stompsh test --update")
	wantNoSnapshot(t)
	snapshotTest(t, order, flags, "--update").Want(t, 0, "made the snapshot s")
	wantSnapshot(t, laidOut)
	snapshotTest(t, changed("a1", "b2", `{"s":1}`, "2", "20.0", "20"), flags).Want(t, 0)
	snapshotTest(t, changed("993", "992", `"none"`, `"more"`, `"id":"a1",`, "", "<id>", "x"), flags).Want(t, 1,
		"✗ .json.items[0].n is 9007199254740992, not 9007199254740993", "✗ .json.more is {}, and should not be there",
		"✗ .json.none is missing", "✗ .json.id is missing", `✗ .json.tag is "x", not the text "<id>"`, "--ignore id names nothing")
	wantSnapshot(t, laidOut)

	edited := "\ufeff" + strings.NewReplacer("\n", "\r\n", `"id": "<any>"`, `"id": "<id>"`).Replace(laidOut)
	shelltest.Write(t, "s/order.json", edited)
	snapshotTest(t, order, "").Want(t, 0)
	snapshotTest(t, changed("20.0", "20"), "", "--update").Want(t, 0).Lacks(t, "the snapshot")
	wantSnapshot(t, edited)
	snapshotTest(t, changed("20.0", "21"), flags, "--update").Want(t, 0, "updated the snapshot s")
	wantSnapshot(t, strings.NewReplacer("20.0", "21", `"id": "<any>"`, `"id": "<id>"`).Replace(laidOut))
}

func TestABrokenSnapshotIsNamedWithItsLine(t *testing.T) {
	shelltest.InFolder(t)
	snapshotTest(t, `{"n":1}`, "", "--update").Want(t, 0)
	shelltest.Write(t, "s/order.json", "{\n  \"n\": 1,\n}\n")
	snapshotTest(t, `{"n":1}`, "").Want(t, 1, "the snapshot is not", "order.json:3: invalid character")
	snapshotTest(t, `{"n":1}`, "", "--update").Want(t, 0, "updated")
}

func TestAFailedSnapshotLeavesNoMessageForTheNextCase(t *testing.T) {
	shelltest.InFolder(t, "rows.jsonl", "{\"n\": 1}\n{\"n\": 2}", "1.json", `{"n": 0}`, "2.json", `{"n": 2}`,
		"t.stomp", "subscribe q\nfor row --file rows.jsonl\nsend q ${row}\nexpect message --snapshot ${row.n}.json\nend")
	shelltest.Run("", "test", "t.stomp").Want(t, 1, "1 passed, 1 failed")
}

func TestEachWayToWriteAnIgnoredPath(t *testing.T) {
	for _, path := range []string{`a.0.b\.c`, `a.#.b\.c`, `a[]."b.c"`, `$.a[*]."b.c"`, `.json.a[0]."b.c"`, ".a", "*.*.*"} {
		shelltest.InFolder(t)
		snapshotTest(t, `{"a":[{"b.c":1}],"n":1}`, "", "--update").Want(t, 0)
		snapshotTest(t, `{"a":[{"b.c":2}],"n":1}`, "--ignore "+syntax.Quote(path)).Want(t, 0)
		snapshotTest(t, `{"a":[{"b.c":2}],"n":2}`, "--ignore "+syntax.Quote(path)).Want(t, 1, "1 difference", "✗ .json.n")
	}
	snapshotTest(t, `{"id":1}`, "--ignore di", "--update").Want(t, 0, "--ignore di names nothing")
}

func TestASnapshotOfText(t *testing.T) {
	for _, text := range []string{"one\ntwo\nthree", "one\r\r\ntwo\r\n\r\n", "<id>", "", "\ufeffplain", `{"broken":`} {
		shelltest.InFolder(t)
		snapshotTest(t, text, "", "--update").Want(t, 0, "made")
		snapshotTest(t, text, "").Want(t, 0)
		snapshotTest(t, "x"+text, "").Want(t, 1, "1 difference")
	}
	shelltest.Write(t, "s/order.json", "\ufeffone\r\ntwo\r\nthree\r\n")
	snapshotTest(t, "one\ntwo\nthree", "").Want(t, 0)
	snapshotTest(t, "one\n2\nthree", "").Want(t, 1, `✗ from line 2 it is "2\n", not "two\n"`)
}

func TestTwoBodiesForOneSnapshotAreAnError(t *testing.T) {
	step := func(n, file string) string {
		return "subscribe q\nsend q {\"n\": " + n + "}\nexpect message --snapshot " + file
	}
	shelltest.InFolder(t, "a.stomp", step("1", "s/order.json"), "b.stomp", step("2", "./s/../s/order.json"),
		"loop.stomp", "for n in 1 2\n"+step("${n}", "s/order.json ")+"\nend",
		"ignoring.stomp", "for n in 1 2\n"+step("${n}", "s/order.json --ignore n")+"\nend")
	shelltest.Run("", "test", "--update", "--jobs", "2", "a.stomp", "b.stomp").Want(t, 2, "another body for the snapshot", ".stomp:3, so")
	shelltest.Run("", "test", "--update", "loop.stomp").Want(t, 2, "loop.stomp:4, so", "✗ .json.n is 2, not 1")
	wantNoSnapshot(t)
	shelltest.Run("", "test", "--update", "a.stomp").Want(t, 0)
	shelltest.Run("", "test", "--update", "a.stomp", "b.stomp").Want(t, 2, "another body")
	wantSnapshot(t, "{\n  \"n\": 1\n}\n")
	shelltest.Run("", "test", "--update", "ignoring.stomp").Want(t, 0, "updated")
}

func TestASnapshotHoldsNoSecretAndNoBinary(t *testing.T) {
	shelltest.InFolder(t)
	snapshotTest(t, "\xff\x00", "", "--update").Want(t, 2, "not text")
	snapshotTest(t, "see amqp://ann:hunter2222@host", "", "--update").Want(t, 2, "holds a password").Lacks(t, "hunter2222")
	snapshotTest(t, strings.Repeat("[", 70)+strings.Repeat("]", 70), "", "--update").Want(t, 2, "limit of 64")
	wantNoSnapshot(t)
	const login = `{"token":"abc","url":"amqp://ann:hunter2222@host"}`
	snapshotTest(t, login, "", "--update").Want(t, 0)
	wantSnapshot(t, "{\n  \"token\": \"<any>\",\n  \"url\": \"<any>\"\n}\n")
	snapshotTest(t, login, "").Want(t, 0)
}

func TestMistakesAboutSnapshotsComeBeforeTheFirstStep(t *testing.T) {
	shelltest.InFolder(t, "bad.json", "{\n  \"at\": \"<tme>\"\n}")
	for flags, want := range map[string]string{
		"--snapshot bad.json":            "bad.json:2: <tme> is no placeholder",
		"--snapshot s.json --ignore a,b": "takes one path",
		"--ignore id":                    "goes with --snapshot",
		"--snapshot s.json --any-order":  "does not choose",
		`--like {"at": "<tme>"}`:         "did you mean <time>?",
	} {
		shelltest.Run("echo first\nexpect message "+flags).Want(t, 2, "stdin:2", want).Lacks(t, "first")
	}
}

func TestValuesAndQueuesHaveSnapshotsToo(t *testing.T) {
	shelltest.InFolder(t, "t.stomp", `send q {"kind": "a"}
send q {"kind": "b", "n": ${n}}
expect queue q --json kind=b --snapshot queued.json
expect value {"n": ${n}} --snapshot value.json`)
	shelltest.Run("", "test", "t.stomp", "--var", "n=1", "--update").Want(t, 0, "made the snapshot queued.json", "made the snapshot value.json")
	shelltest.Run("", "test", "t.stomp", "--var", "n=1").Want(t, 0)
	shelltest.Run("", "test", "t.stomp", "--var", "n=2").Want(t, 1, "message 2 of q", "✗ .json.n is 2, not 1")
	shelltest.Run(`expect value {"n": 3} --snapshot value.json`).Want(t, 1, "✗ .n is 3, not 1")
}

func TestAValueCannotLeadASnapshotOutOfItsFolder(t *testing.T) {
	shelltest.InFolder(t, "other.json", "kept")
	if err := os.Mkdir("t", 0o777); err != nil {
		t.Fatal(err)
	}
	update := func(file, value string) shelltest.Result {
		shelltest.Write(t, "t/t.stomp", "subscribe q\nsend q ${v}\nexpect message\nset copy ${message.body}\nexpect value 1 --snapshot "+file)
		return shelltest.Run("", "test", "--update", "t/t.stomp", "--var", "v="+value)
	}
	other, err := filepath.Abs("other")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ file, value string }{
		{"s/${v}.json", "../../other"},
		{"${message.body}.json", "../other"},
		{"${message.body}.json", other},
		{"${copy}.json", "../other"},
		{"${copy}.json", other},
		{".${message.body}.json", "./other"},
	} {
		update(c.file, c.value).Want(t, 2, "another folder")
	}
	if got := shelltest.Read(t, "other.json"); got != "kept" {
		t.Fatalf("the other file holds %q", got)
	}
	update("s/${message.body}.json", "eu/order").Want(t, 0, "made the snapshot")
	update("${v}/order.json", "../common").Want(t, 0, "made the snapshot")
}
