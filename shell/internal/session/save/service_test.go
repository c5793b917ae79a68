package save_test

import (
	"crypto/rand"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/tidwall/gjson"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/save"
	"stompsh/shell/internal/shelltest"
)

func TestMain(m *testing.M) { shelltest.Main(m) }

// shop is a service whose events have fresh ids and times, and come in a new order and after new delays each time.
type shop struct {
	channel *amqp.Channel
	// wrong makes it bill another amount.
	wrong atomic.Bool

	mu     sync.Mutex // guards the rest
	serial int
	// totals holds the orders, under their run and each of their two ids, so that no run can cancel the order of another.
	totals map[string]int64
}

// eventsOfOrder is how many events an order causes.
const eventsOfOrder = 4

func startShop(t *testing.T, url string) *shop {
	s := &shop{channel: shelltest.OutsideClient(t, url, "shop"), totals: map[string]int64{}}
	deliveries := shelltest.OrFatal(s.channel.Consume("shop", "", true, false, false, false, nil))(t)
	go func() {
		for d := range deliveries {
			s.handle(gjson.ParseBytes(d.Body))
		}
	}()
	return s
}

// handle takes an order, which has a total, or else a cancellation. It returns the order's id.
func (s *shop) handle(request gjson.Result) (id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	run, now := request.Get("run").Str, time.Now()
	if !request.Get("total").Exists() {
		id = request.Get("order_id").String()
		s.emit(run, "cancelled", fmt.Sprintf(`{"order_id": %q, "refund": %d}`, id, s.totals[run+id]))
		return id
	}
	s.serial++
	id, total := uuid.NewString(), request.Get("total").Int()
	s.totals[run+id], s.totals[fmt.Sprint(run, s.serial)] = total, total
	billed := total
	if s.wrong.Load() {
		billed++
	}
	s.emit(run, "created", fmt.Sprintf(`{"id": %q, "total": %d, "at": %q}`, id, total, now.Format(time.RFC3339Nano)))
	s.emit(run, "stored", fmt.Sprintf(`{"id": %q, "total": %d, "at": %q, "rowId": %d}`, id, total, now.Format(time.RFC3339), s.serial))
	s.emit(run, "billed", fmt.Sprintf(`{"invoice": {"id": "inv_%s", "amount": %d}, "ts": %d}`, rand.Text(), billed, now.UnixMilli()))
	s.emit(run, "logged", fmt.Sprintf("%s order %s of %d saved, id=%d", now.Format(time.DateTime), id, total, s.serial))
	return id
}

func (s *shop) emit(run, name, body string) {
	time.AfterFunc(mathrand.N(8*time.Millisecond), func() {
		_ = s.channel.Publish("amq.topic", run+"."+name, false, false, amqp.Publishing{Body: []byte(body)}) // Only the test's end closes it.
	})
}

// typist enters random steps, and copies ids from what it sees, as a person would.
type typist struct {
	*interp.Session
	t      *testing.T
	random *mathrand.Rand
	api    string
	typed  []string
	// due counts the events that its steps have caused.
	due int
}

func (p *typist) enter(format string, args ...any) error {
	step := fmt.Sprintf(format, args...)
	script := shelltest.OrFatal(p.Env.Table.NewLoader().Read(strings.NewReader(step), "typed", ""))(p.t)
	p.typed = append(p.typed, step)
	return p.RunSteps(p.t.Context(), script.Steps)
}

func (p *typist) must(format string, args ...any) { shelltest.NoError(p.t, p.enter(format, args...)) }

func (p *typist) awaitEvents() {
	all := func() (bool, error) { return p.Hub.Inbox().Last() == p.due, nil }
	if !shelltest.OrFatal(p.Hub.Wait(p.t.Context(), link.Waiting{For: time.Minute, Until: all}))(p.t) {
		p.t.Fatal("the events did not come")
	}
}

// copyID returns one of the ids of the order with that total, from the event that has both.
func (p *typist) copyID(total int) string {
	for m := range p.Hub.Inbox().All() {
		if body := gjson.ParseBytes(m.Frame.Body); body.Get("rowId").Exists() && body.Get("total").Int() == int64(total) {
			return body.Get([]string{"id", "rowId"}[p.random.IntN(2)]).Raw
		}
	}
	p.t.Fatal("the order was not stored")
	return ""
}

// order places one order, and perhaps checks it or cancels it.
func (p *typist) order(total int) (kept string) {
	p.due += eventsOfOrder
	body, id := fmt.Sprintf(`{"run": "${run}", "total": %d}`, total), ""
	switch p.random.IntN(3) {
	case 0:
		p.must("http POST %s %s", p.api, body)
		id = `"` + shelltest.OrFatal(p.NewCall(&interp.Step{}).Lookup()("response.json.id"))(p.t) + `"`
	case 1:
		p.must("test order %d\nsend shop %s\nend", total, body)
	default:
		p.must("send shop %s", body)
	}
	if p.random.IntN(2) == 0 {
		p.awaitEvents()
	}
	check := fmt.Sprintf("expect message --json total=%d", total)
	switch p.random.IntN(4) {
	case 0:
		p.must("%s --any-order", check)
		kept = check
	case 1:
		// Which event is the first is a matter of luck, and a step that has failed is left out.
		if p.enter("%s", check) == nil {
			kept = check
		}
	case 2:
		p.must("retry\n%s --any-order --within 5ms\nend", check)
		kept = check
	}
	if p.random.IntN(2) == 0 {
		if id == "" {
			p.awaitEvents()
			id = p.copyID(total)
		}
		p.due++
		p.must(`send shop {"run": "${run}", "order_id": %s}`, id)
	}
	return kept
}

func TestRandomSessionsAreSavedAsTestsThatPass(t *testing.T) {
	t.Chdir(t.TempDir())
	broker := shelltest.StartBroker(t)
	service := startShop(t, broker.AMQP)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A body that is cut short fails the test by its events.
		_, _ = fmt.Fprintf(w, `{"id": %q}`, service.handle(gjson.ParseBytes(body)))
	}))
	defer api.Close()
	address := shelltest.OrFatal(target.ParseAddress(broker.AMQP))(t)

	for seed := range uint64(shelltest.Rounds(25, 300)) {
		file := fmt.Sprint(seed, ".stomp")
		p := &typist{t: t, random: mathrand.New(mathrand.NewPCG(seed, 0)), api: api.URL}
		var kept []string
		env := &interp.Env{Stdout: io.Discard, Stderr: io.Discard, Table: commands.Table()}
		shelltest.NoError(t, env.WithSessionAt(address, link.Options{}, env.Printer(), func(s *interp.Session) error {
			p.Session = s
			save.Keep(s, false)
			p.must("subscribe /topic/${run}.* --id events")
			for i := range 1 + p.random.IntN(4) {
				kept = append(kept, p.order(10*(i+1)))
			}
			p.awaitEvents()
			return p.enter("save %s", file)
		}))
		saved := shelltest.Read(t, file)
		shelltest.Result{Text: saved}.Want(t, 0, kept...)
		for range 2 {
			if got := shelltest.Run("", "run", file, "-b", broker.AMQP); got.Status != 0 {
				t.Fatalf("seed %d typed:\n%s\n\nsaved:\n%s\nand got:\n%s", seed, strings.Join(p.typed, "\n"), saved, got.Text)
			}
		}
		// What arrives during a retry is not expected. A failure takes the default wait, so few sessions are tried.
		if seed < uint64(shelltest.Rounds(4, 20)) && !strings.Contains(saved, "retry") {
			service.wrong.Store(true)
			shelltest.Write(t, "hasty.stomp", strings.ReplaceAll(saved, `"ts": "<time>"} `, `"ts": "<time>"} --within 300ms `))
			shelltest.Run("", "run", "hasty.stomp", "-b", broker.AMQP).Want(t, 1, "amount")
			service.wrong.Store(false)
		}
	}
}

func TestProgramsAreSavedAsTheyWereTyped(t *testing.T) {
	const id = "5f0c1d9e-3b7a-4c21-9d58-0a1b2c3d4e5f"
	shelltest.InFolder(t, "id.json", `{"id": "`+id+`"}`)
	shelltest.NoError(t, os.Mkdir("tests", 0o700))
	shelltest.Run("subscribe q\nexec stompsh send q --file id.json\nexpect message\nexec stompsh send r "+id+"\nsend r "+id+
		"\nsend q $'\\nexec stompsh version'\nsave tests/s.stomp").Want(t, 0, "1 step will not work in a replay")
	saved := shelltest.Result{Text: shelltest.Read(t, "tests/s.stomp")}
	saved.Want(t, 0, "\nexec --dir .. stompsh send q --file id.json\n", "\nexec --dir .. stompsh send r "+id+"\n", "\nsend r ${m1-1}\n")
	saved.Lacks(t, "\nexec stompsh version")
	shelltest.Run("", "run", "tests/s.stomp").Want(t, 0)
}

// A typed expectation may fit several events. The one whose id is used later must be taken, in whichever order they come.
func TestAnEventThatIsQuotedIsTakenAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	broker := shelltest.StartBroker(t)
	channel := shelltest.OutsideClient(t, broker.AMQP, "shop")
	var isReplay atomic.Bool
	api := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		bodies := []string{`{"total": 20, "rowId": 735}`, `{"total": 20, "state": "new"}`}
		if isReplay.Load() {
			slices.Reverse(bodies)
		}
		for _, body := range bodies {
			_ = channel.Publish("amq.topic", "orders", false, false, amqp.Publishing{Body: []byte(body)}) // A lost one fails the test.
		}
	}))
	defer api.Close()

	typed := "subscribe /topic/orders\nretry\nhttp POST " + api.URL + "\nexpect message --json total=20 --any-order\nsleep 200ms\nend\n" +
		`send /topic/cancel {"order_id": 735}` + "\nsave s.stomp"
	shelltest.Run(typed, "-b", broker.AMQP).Want(t, 0)
	isReplay.Store(true)
	shelltest.Run("", "run", "s.stomp", "-b", broker.AMQP).Want(t, 0, "rowId")
}
