package files_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/commands/serve"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/shelltest"
)

// writer is one way to have the file "out" written. In its steps or its arguments, FLAGS stands for further flags.
type writer struct {
	kind  outfile.Kind
	steps string
	args  []string
}

func (w writer) run(flags string) shelltest.Result {
	args := strings.Fields(strings.ReplaceAll(os.ExpandEnv(strings.Join(w.args, " ")), "FLAGS", flags))
	return shelltest.Run(strings.ReplaceAll(w.steps, "FLAGS", flags), args...)
}

// writersOf returns a writer for each parameter that names an output. It fails if the table has one that is not known here.
func writersOf(t *testing.T) map[string]writer {
	const client = "\nconnect c ${listen.stomp}\n@c send /queue/q ${uuid}"
	const proxied = "\nconnect c ${proxy.url}\n@c send /queue/q ${uuid}"
	serving := func(flag string) []string {
		return []string{"serve", flag, "out", "FLAGS", "-- sh client.sh"}
	}
	writers := map[string]writer{
		"dump FILE":        {steps: "send q ${uuid}\ndump q out FLAGS"},
		"export FILE":      {steps: "queue declare ${run}\nexport out FLAGS"},
		"save FILE":        {steps: "save out FLAGS", args: []string{"--var round=${ROUND}"}},
		"show save":        {steps: "subscribe q\nsend q ${uuid}\nexpect message\nshow 1 --save out FLAGS"},
		"class save FILE":  {steps: "listen --class --amqp 0 --http 0\nclass save out FLAGS"},
		"lint junit":       {steps: "lint --junit out FLAGS"},
		"subscribe record": {steps: "subscribe q --record out\nsend q x\nexpect message"},
		"tap record":       {steps: "tap amq.topic --record out\nsend /topic/a x\nexpect message"},
		"listen script":    {steps: "listen --stomp 0 --script out FLAGS" + client},
		"listen record":    {steps: "listen --stomp 0 --record out" + client},
		"proxy script":     {steps: "listen --stomp 0\nproxy 0 ${listen.stomp} --script out FLAGS" + proxied},
		"proxy record":     {steps: "listen --stomp 0\nproxy 0 ${listen.stomp} --record out" + proxied},
		"serve script":     {args: serving("--script")},
		"serve record":     {args: serving("--record")},
	}
	entries := []*interp.Entry{serve.Command()}
	for _, g := range table.Groups {
		entries = append(entries, g.Entries...)
	}
	for _, e := range entries {
		for _, p := range slices.Concat(e.Params, e.Flags) {
			name := e.Name + " " + p.Name
			w, known := writers[name]
			if known != (p.Output != "") {
				t.Fatalf("%s must be both marked as an output and listed here, or neither", name)
			}
			if known {
				w.kind = outfile.Kind(p.Output)
				writers[name] = w
			}
		}
	}
	writers["test junit"] = writer{kind: outfile.Report, args: []string{"test t.stomp --junit out FLAGS"}}
	return writers
}

func eachWriter(t *testing.T, test func(*testing.T, writer)) {
	for name, w := range writersOf(t) {
		t.Run(name, func(t *testing.T) {
			t.Setenv("ROUND", "1")
			t.Setenv("STOMPSH_PASSWORD", "chalk")
			shelltest.InFolder(t, "t.stomp", "echo hello\n", "client.sh", `exec stompsh -b "$STOMP_URL" send /queue/q $$`)
			test(t, w)
		})
	}
}

const onlyCopy = `{"stompsh":1,"routing_key":"q","body":"the only copy"}` + "\n"

func TestNoFileIsReplacedUnasked(t *testing.T) {
	precious := []string{
		onlyCopy, "send q 'written by hand'\n", `{"users":[],"policies":[],"exchanges":[],"queues":[],"bindings":[]}`, "<project/>\n",
	}
	eachWriter(t, func(t *testing.T, w writer) {
		for _, text := range precious {
			_ = os.Remove("out") // A file that is written again keeps its mode.
			shelltest.Write(t, "out", text)
			r := w.run("")
			if w.kind == outfile.Recording && text == onlyCopy {
				r.Want(t, 0)
				if now := shelltest.Read(t, "out"); !strings.HasPrefix(now, text) || now == text || shelltest.ModeOf(t, "out") != 0o600 {
					t.Fatalf("mode %v, and:\n%s", shelltest.ModeOf(t, "out"), now)
				}
				continue
			}
			r.Want(t, 2)
			if shelltest.Read(t, "out") != text || shelltest.ModeOf(t, "out") != 0o644 {
				t.Fatalf("%q became %q", text, shelltest.Read(t, "out"))
			}
			if w.kind != outfile.Recording {
				r.Want(t, 2, "--overwrite")
			}
		}
	})
}

func TestOverwriteReplacesAFileAndKeepsALinkToIt(t *testing.T) {
	eachWriter(t, func(t *testing.T, w writer) {
		if w.kind == outfile.Recording {
			return
		}
		shelltest.Write(t, "real", onlyCopy)
		if err := os.Symlink("real", "out"); err != nil {
			t.Fatal(err)
		}
		w.run("--overwrite").Want(t, 0)
		isPrivate := shelltest.ModeOf(t, "real") == 0o600
		if strings.Contains(shelltest.Read(t, "real"), "the only copy") || isPrivate == (w.kind == outfile.Definitions) {
			t.Fatalf("mode %v, and:\n%s", shelltest.ModeOf(t, "real"), shelltest.Read(t, "real"))
		}
		if files := shelltest.Glob(t, "*"); len(files) != 4 {
			t.Fatalf("something was left behind: %v", files)
		}
	})
}

func TestOnlyWhatCanBeMadeAgainIsReplacedByItsLike(t *testing.T) {
	eachWriter(t, func(t *testing.T, w writer) {
		w.run("").Want(t, 0)
		first := shelltest.Read(t, "out")
		if first == "" || w.kind != outfile.Definitions && shelltest.ModeOf(t, "out") != 0o600 {
			t.Fatalf("mode %v, and %q", shelltest.ModeOf(t, "out"), first)
		}
		if w.kind == outfile.Table { // An empty class gives the same file again, which loses nothing.
			first += "ann,of an earlier class\r\n"
			shelltest.Write(t, "out", first)
		}
		t.Setenv("ROUND", "2")
		again := w.run("")
		if w.kind == outfile.Report || w.kind == outfile.Definitions || w.kind == outfile.Recording {
			again.Want(t, 0)
		} else if again.Want(t, 2); shelltest.Read(t, "out") != first {
			t.Fatalf("%q became %q", first, shelltest.Read(t, "out"))
		}
	})
}

func TestAnOutputCanBeAStream(t *testing.T) {
	eachWriter(t, func(t *testing.T, w writer) {
		if w.kind == outfile.Messages || w.kind == outfile.Recording {
			return // These must be synced to disk.
		}
		if err := os.Symlink(os.DevNull, "out"); err != nil {
			t.Fatal(err)
		}
		w.run("").Want(t, 0)
	})
	shelltest.InFolder(t, "log", "earlier\n")
	const script = `stompsh -b embedded export /dev/stdout >> log && stompsh -b embedded export /dev/stdout | cat >> log`
	shelltest.OrFatal(exec.Command("sh", "-c", script).Output())(t)
	if log := shelltest.Read(t, "log"); !strings.HasPrefix(log, "earlier\n{") || strings.Count(log, `"vhosts"`) != 2 {
		t.Fatal(log)
	}
}

func TestOneBodyDoesNotReplaceAnother(t *testing.T) {
	shelltest.InFolder(t)
	shelltest.Run("subscribe q\nsend q first\nsend q second\nshow 1 --save out\nshow 2 --save out").Want(t, 2, "--overwrite")
	if kept := shelltest.Read(t, "out"); kept != "first" {
		t.Fatalf("the file holds %q", kept)
	}
}

func TestAFailedStepLeavesTheEarlierFile(t *testing.T) {
	eachWriter(t, func(t *testing.T, w writer) {
		if w.kind == outfile.Recording {
			return
		}
		shelltest.Write(t, "out", onlyCopy)
		// With this limit on the size of files, every write fails as on a full disk.
		line := "ulimit -f 0; exec stompsh " + strings.Join(w.args, " ")
		cmd := exec.Command("sh", "-c", strings.ReplaceAll(line, "FLAGS", "--overwrite"))
		cmd.Stdin = strings.NewReader(strings.ReplaceAll(w.steps, "FLAGS", "--overwrite"))
		output, err := cmd.CombinedOutput()
		if err == nil || shelltest.Read(t, "out") != onlyCopy || len(shelltest.Glob(t, "*")) != 3 {
			t.Fatalf("%v; the file holds %q, among %v:\n%s", err, shelltest.Read(t, "out"), shelltest.Glob(t, "*"), output)
		}
	})
}
