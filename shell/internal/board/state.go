package board

import (
	"context"
	"encoding/json"
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/secret"
)

// news is the answer to the page's question. It leaves out what the question says that the page has.
// page/server.js puts the whole together again.
type news struct {
	// Now and SceneAt are in milliseconds since 1970.
	Now     int64 `json:"now"`
	SceneAt int64 `json:"sceneAt"`

	// Version names the scene. Changes lead to it from the page's version, or else Scene is the whole of it.
	Version string            `json:"version"`
	Scene   json.RawMessage   `json:"-"`
	Changes []json.RawMessage `json:"changes,omitempty"`

	Moves    []json.RawMessage `json:"-"`
	LastMove uint64            `json:"lastMove"`
	// Missed counts the movements since the last answer that the page will not get. Unrecorded is for its next question.
	Missed     uint64 `json:"missed,omitempty"`
	Unrecorded uint64 `json:"unrecorded,omitempty"`

	// Digest names the State.
	Digest string          `json:"digest"`
	State  json.RawMessage `json:"state,omitempty"`
}

// encode writes the scene and the moves as they are. Package json would check them again for each page, which
// is most of the cost of an answer. All that the news hold has been masked already.
func (n news) encode() []byte {
	text, _ := json.Marshal(n) // It holds only text, numbers and JSON.
	size := len(n.Scene)
	for _, m := range n.Moves {
		size += len(m) + 1
	}
	text = slices.Grow(text[:len(text)-1], size+len(`,"scene":,"moves":[]}`))
	if n.Scene != nil {
		text = append(append(text, `,"scene":`...), n.Scene...)
	}
	if len(n.Moves) > 0 {
		text = append(text, `,"moves":[`...)
		for _, m := range n.Moves {
			text = append(append(text, m...), ',')
		}
		text[len(text)-1] = ']'
	}
	return append(text, '}')
}

// state is the part of an answer that seldom changes.
type state struct {
	Run        string          `json:"run"`
	Broker     string          `json:"broker"`
	IsEngine   bool            `json:"isEngine"`
	Vhost      string          `json:"vhost"`
	Vhosts     []string        `json:"vhosts"`
	Problem    string          `json:"problem"`
	Remark     string          `json:"remark"`
	CanPublish bool            `json:"canPublish"`
	Findings   []event.Finding `json:"findings"`
	Lit        *litRoute       `json:"lit"`
}

// question says what a page has already. A part that is missing or malformed means that it has none of that.
type question struct {
	version, digest   string
	after, unrecorded uint64
	// isFirst is true if the page has not asked about these moves before.
	isFirst bool
}

func (v *visit) question() question {
	query := v.URL.Query()
	number := func(name string) uint64 {
		n, _ := strconv.ParseUint(query.Get(name), 10, 64)
		return n
	}
	return question{query.Get("version"), query.Get("digest"), number("after"), number("unrecorded"), !query.Has("after")}
}

// answer also returns why the last look failed, if it did.
func (p *picture) answer(ctx context.Context, q question, mayRead bool) (n news, problem string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	position := p.refresh(ctx)
	n.Now = time.Now().UnixMilli()
	if p.vhost != nil {
		n.SceneAt = p.figuresAt().UnixMilli()
		n.Version, n.Changes, n.Scene = p.feedFor(mayRead).since(q.version)
	}
	if !mayRead {
		return n, p.problem
	}
	if q.after > position.Last || q.unrecorded > position.Unrecorded {
		q.after, q.unrecorded, q.isFirst = 0, 0, true // The page has been reading another log.
	}
	n.Moves, n.LastMove, n.Missed = p.movesAfter(ctx, q, position.Last)
	n.Missed += position.Unrecorded - q.unrecorded
	n.Unrecorded = position.Unrecorded
	return n, p.problem
}

// unseen says if consumers may be missing from the scene, which would otherwise look as if there were none.
func (p *picture) unseen() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.vhost == nil || p.vhost.Hides(snapshot.Consumers) == "" {
		return ""
	}
	return "Consumers may be missing: " + p.vhost.Hides(snapshot.Consumers) + ". "
}

// onlyReaders is said to a user who may not see a vhost's messages.
const onlyReaders = "Messages are shown only to a user whose read permission is .*"

func (v *visit) sendState(ctx context.Context) error {
	vhost, err := v.vhost()
	if err != nil {
		return err
	}
	p, run := v.pictureOf(vhost)
	q, mayRead := v.question(), slices.Contains(v.readable, vhost)
	n, problem := p.answer(ctx, q, mayRead)
	s := state{
		Run:        run,
		Broker:     p.target.Label,
		IsEngine:   !p.isLive(),
		Vhost:      vhost,
		Vhosts:     v.vhosts,
		Problem:    problem,
		CanPublish: v.canPublish(),
		Lit:        v.litIn(vhost),
	}
	if p.isLive() {
		s.Remark = p.unseen() + "Dots are only for what this shell or its proxy sees."
	}
	if !mayRead {
		s.Remark = onlyReaders
	}
	if v.isOwner {
		v.mu.Lock()
		s.Findings = slices.Clone(v.findings)
		v.mu.Unlock()
	}
	if n.State, err = json.Marshal(secret.Without(v.secrets, s)); err != nil {
		return err
	}
	digest := fnv.New64a()
	_, _ = digest.Write(n.State) // A hash does not fail.
	n.Digest = strconv.FormatUint(digest.Sum64(), 36)
	if n.Digest == q.digest {
		n.State = nil
	}
	v.writer.Header().Set("Content-Type", "application/json")
	_, _ = v.writer.Write(n.encode()) // If the page has gone, there is nobody to tell.
	return nil
}
