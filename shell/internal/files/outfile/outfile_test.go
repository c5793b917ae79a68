package outfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// existing returns an output whose file holds "old", alone in its folder.
func existing(t *testing.T, kind Kind) *File {
	f := &File{Path: filepath.Join(t.TempDir(), "out"), Name: "out", Kind: kind}
	check(t, os.WriteFile(f.Path, []byte("old"), 0o644))
	return f
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("the file holds %q (%v), want %q", got, err, want)
	}
}

func TestAFileIsReplacedOnlyWithConsent(t *testing.T) {
	answer := func(yes bool) Consent { return Consent{Ask: func(string) bool { return yes }} }
	for name, c := range map[string]struct {
		consent Consent
		want    string
	}{
		"nobody to ask": {Consent{}, "old"}, "no": {answer(false), "old"},
		"yes": {answer(true), "new"}, "--overwrite": {Consent{Overwrite: true}, "new"},
	} {
		f := existing(t, Script)
		if err := f.Save([]byte("new"), c.consent); (err == nil) != (c.want == "new") {
			t.Errorf("%s: %v", name, err)
		}
		wantContent(t, f.Path, c.want)
	}
	check(t, existing(t, Script).Save([]byte("old"), Consent{}))
}

func TestConsentDoesNotCoverALaterChange(t *testing.T) {
	f := existing(t, Script)
	check(t, f.Claim(Consent{Overwrite: true}))
	check(t, os.WriteFile(f.Path, []byte("another's"), 0o644))
	if err := f.Write([]byte("new")); err == nil || !strings.Contains(err.Error(), "out exists") {
		t.Errorf("got %v", err)
	}
	wantContent(t, f.Path, "another's")
}

func TestAScriptMayReplaceItselfButABodyMayNot(t *testing.T) {
	for kind, want := range map[Kind]string{Script: "second", Body: "first"} {
		f := &File{Path: filepath.Join(t.TempDir(), "out"), Kind: kind}
		check(t, f.Write([]byte("first")))
		if err := f.Write([]byte("second")); (err == nil) != (want == "second") {
			t.Errorf("%s: %v", kind, err)
		}
		wantContent(t, f.Path, want)
	}
}

func TestADraftThatIsDiscardedLeavesTheFolderAsItWas(t *testing.T) {
	f := existing(t, Messages)
	folder := filepath.Dir(f.Path)
	check(t, (&File{Path: filepath.Join(folder, "only-claimed"), Kind: Script}).Claim(Consent{}))
	check(t, f.Claim(Consent{Overwrite: true}))
	draft, err := f.Begin()
	check(t, err)
	_, err = draft.WriteString("half")
	check(t, err)
	wantContent(t, f.Path, "old")
	draft.Discard()
	wantContent(t, f.Path, "old")
	if left, err := os.ReadDir(folder); err != nil || len(left) != 1 {
		t.Errorf("the folder holds %v (%v)", left, err)
	}
}

func TestALinkStaysALink(t *testing.T) {
	target := existing(t, Script).Path
	link := filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(target, link))
	check(t, (&File{Path: link, Kind: Script}).Save([]byte("new"), Consent{Overwrite: true}))
	wantContent(t, target, "new")
}

func TestOnlyDefinitionsStayReadableByOthers(t *testing.T) {
	for kind, want := range map[Kind]os.FileMode{Messages: 0o600, Script: 0o600, Body: 0o600, Report: 0o600, Definitions: 0o644} {
		f := existing(t, kind)
		check(t, os.Chmod(f.Path, 0o644))
		check(t, f.Save([]byte("new"), Consent{Overwrite: true}))
		info, err := os.Stat(f.Path)
		check(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has the mode %o, want %o", kind, got, want)
		}
	}
}

func TestAnExportIsToldFromDefinitionsThatSomeoneWrote(t *testing.T) {
	const lists = "  \"policies\": [],\n  \"exchanges\": [],\n  \"queues\": [],\n  \"bindings\": []\n}\n"
	for text, want := range map[string]bool{
		"{\n" + lists:                   true,
		"{\n  \"users\": [],\n" + lists: false,
		"{" + strings.TrimSpace(lists):  false,
		"{\n  \"queues\": []\n}\n":      false,
		"{\n  \"parameters\": [\n    {\n      \"component\": \"shovel\"\n    }\n  ],\n" + lists: false,
	} {
		if got := isExport([]byte(text)); got != want {
			t.Errorf("got %t for:\n%s", got, text)
		}
	}
}
