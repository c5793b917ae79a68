//go:build !windows

package messages_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

// editing is a prompt whose editor runs the file edit.sh, and leaves the terminal raw, as one that is killed would.
type editing struct {
	*shelltest.Terminal
	t *testing.T
}

func openEditing(t *testing.T, arguments ...string) editing {
	shelltest.InFolder(t, "editor.sh", `cp "$1" opened; stty raw -echo; . ./edit.sh`)
	v := shelltest.OpenTerminal(t, 120, 60, append([]string{"VISUAL=sh editor.sh"}, arguments...)...)
	return editing{v.EndsWith(">"), t}
}

// edits types a step whose editor applies a sed script.
func (e editing) edits(step, script string) editing {
	shelltest.Write(e.t, "script.sed", script)
	return e.runs(step, `sed -f script.sed opened >"$1"`)
}

func (e editing) runs(step, editor string) editing {
	shelltest.Write(e.t, "edit.sh", editor)
	e.Types(step + "\r")
	return e
}

func (e editing) opened() shelltest.Result {
	return shelltest.Result{Text: shelltest.Read(e.t, "opened")}
}

func TestAnEditChangesOnlyWhatWasEdited(t *testing.T) {
	url := shelltest.ServeAMQP(t)
	take := publishTo(t, url, "q", awkward())
	e := openEditing(t, "-b", url)
	e.Types("peek q\r").Shows("peeked at")
	e.edits("resend 1 --edit", "s/bad/new/\n/^app-id/d\ns/^priority:3/priority:4\\\nadded:=[1]/").Shows("routed")
	e.opened().Want(t, 0, "destination:/amq/queue/q\n", "short:=5\n", "api-token:***\n", "\n\n{\n  \"state\": \"bad\",\n", "decoded from gzip")
	e.Types("exit\r").Exits(0)
	want := take()
	want.Body, want.AppId, want.Priority, want.Headers["added"] = gzipped(`{"state":"new","n":1}`), "", 4, []any{int64(1)}
	wantSame(t, take(), want)
}

func TestAnEditThatIsGivenUpSendsNothing(t *testing.T) {
	e := openEditing(t)
	e.Types("send q x\rpeek q\r").Shows("peeked at")
	e.runs("resend 1 --edit", `: >"$1"`).Shows("the file was emptied")
	e.runs("resend 1 --edit", `echo y >>"$1"; exit 1`).Shows("nothing was sent: the editor")
	e.runs("resend 1 --edit", ":").Shows("Nothing was changed. Send it anyway?").Types("n\r")
	e.Types("expect queue q ready=1\r").Shows("has ready=1")
	e.runs("resend 1 --edit", ":").EndsWith("Send it anyway? [y/N]").Types("y\r")
	e.Types("expect queue q ready=2\r").Shows("has ready=2").Types("exit\r").Exits(0)
}

func TestARefusedEditIsKeptAndASentOneIsSaved(t *testing.T) {
	e := openEditing(t)
	e.Types("subscribe q --id q\rsend q {\"id\":1} -H gone:1\r").Shows("#1 ")
	e.edits("resend 1 --edit", "s/: 1$/: 2,/\ns/^gone:1/new:=true/").Shows("no longer JSON").Types("n\r").Shows("your edit is kept")
	e.edits("resend 1 --edit", "s/2,/2/\ns,^destination:.*,destination:/exchange/none/k,").Shows("no exchange 'none'")
	e.edits("resend 1 --edit", "s/^new:=true/oops/").Shows("a header is name:text")
	e.edits("resend 1 q --edit", "s/^oops/new:=true/").Shows("#2 ")
	e.runs("resend 1 --edit", `: >"$1"`).Shows("the file was emptied")
	e.opened().Want(t, 0, "gone:1", `"id": 1`)
	e.Types("save s.stomp\rexit\r").Exits(0)
	shelltest.Run("subscribe /topic/shift\nsend /topic/shift x\nexpect message\nsource s.stomp\nshow 2 --diff 3").
		Want(t, 0, `- .headers.gone: "1"`, "+ .headers.new: true", "~ .json.id: 1 → 2")
}
