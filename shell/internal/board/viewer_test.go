package board_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/server"
	"stompsh/shell/internal/board"
	"stompsh/shell/internal/commands/commandtest"
	"stompsh/shell/internal/shelltest"
)

type sentMove struct {
	Seq, Number, Times, Size           int
	Kind, Client, Queue, Reason, Label string
	Queues                             []string
	Links                              []struct{ From, To, Kind string }
	Counts                             map[string]struct{ Ready, Unacked int }
}

type sentQueue struct {
	Name, Trouble  string
	Ready, Unacked int
	Waiting        []struct {
		Number int
		Label  string
	}
}

// sentNews is an answer as it is sent.
type sentNews struct {
	Now, SceneAt    int64
	Version, Digest string
	Scene           map[string][]json.RawMessage
	Changes         []map[string][]struct {
		At, Remove int
		Insert     []json.RawMessage
	}
	Moves                        []sentMove
	LastMove, Missed, Unrecorded int
}

// viewer asks a board as page/server.js does, and keeps all that it has been told.
type viewer struct {
	t     *testing.T
	get   func(path string) shelltest.Result
	vhost string

	last   sentNews
	scene  map[string][]json.RawMessage
	moves  []sentMove
	missed int
}

var administrator = server.Visitor{Tags: broker.Tags{broker.Administrator}}

func newViewer(t *testing.T, b *board.Board, who server.Visitor, vhost string) *viewer {
	return &viewer{t: t, vhost: vhost, get: func(path string) shelltest.Result {
		response := httptest.NewRecorder()
		b.Pages("")(response, httptest.NewRequest(http.MethodGet, "/"+path, nil), who)
		return shelltest.Result{Status: response.Code, Text: response.Body.String()}
	}}
}

// ask returns the size of the answer.
func (v *viewer) ask() int {
	v.t.Helper()
	query := url.Values{"vhost": {v.vhost}, "version": {v.last.Version}, "digest": {v.last.Digest}}
	if v.last.Digest != "" {
		query.Set("after", fmt.Sprint(v.last.LastMove))
		query.Set("unrecorded", fmt.Sprint(v.last.Unrecorded))
	}
	text := v.get("board/state?"+query.Encode()).Want(v.t, http.StatusOK).Text
	v.last = sentNews{}
	shelltest.NoError(v.t, json.Unmarshal([]byte(text), &v.last))
	if v.last.Scene != nil {
		v.scene = v.last.Scene
	}
	for _, step := range v.last.Changes {
		for name, edits := range step {
			for _, e := range edits {
				v.scene[name] = slices.Replace(v.scene[name], e.At, e.At+e.Remove, e.Insert...)
			}
		}
	}
	v.moves = append(v.moves, v.last.Moves...)
	v.missed += v.last.Missed
	return len(text)
}

// catchUp asks until no more moves come. It is for a test whose time is simulated.
func (v *viewer) catchUp() *viewer {
	v.t.Helper()
	for more := true; more; more = len(v.last.Moves) > 0 {
		time.Sleep(time.Second)
		v.ask()
	}
	return v
}

func (v *viewer) queue(name string) sentQueue {
	v.t.Helper()
	for _, text := range v.scene["queues"] {
		var q sentQueue
		shelltest.NoError(v.t, json.Unmarshal(text, &q))
		if q.Name == name {
			return q
		}
	}
	return sentQueue{}
}

func (v *viewer) detail(number int) shelltest.Result {
	return v.get(fmt.Sprintf("board/message?vhost=%s&number=%d", url.QueryEscape(v.vhost), number))
}

// tally counts how often each kind of move has happened.
func (v *viewer) tally() map[string]int {
	kinds := map[string]int{}
	for _, m := range v.moves {
		kinds[m.Kind] += m.Times
	}
	return kinds
}

// classroom is a shell with a board, in simulated time.
type classroom struct {
	*commandtest.Shell
	t     *testing.T
	board *board.Board
}

func inClassroom(t *testing.T, setUp string, test func(*testing.T, classroom)) {
	synctest.Test(t, func(t *testing.T) {
		commandtest.With(t, setUp, func(sh *commandtest.Shell) {
			test(t, classroom{sh, t, board.New(sh.Hub.Current.Target, &sh.Env.Secrets)})
		})
	})
}

func (c classroom) open() *viewer { return newViewer(c.t, c.board, administrator, "/").catchUp() }

// connect returns a client that is no part of the shell.
func (c classroom) connect(name string) broker.Conn {
	return shelltest.OrFatal(c.Hub.Current.Target.Broker.Connect(c.t.Context(), broker.Login{Name: name}, broker.NoWatcher{}))(c.t)
}
