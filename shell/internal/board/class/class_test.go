package class

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/text/secret"
)

// newClass returns a class whose password is "chalk".
func newClass(t *testing.T, before broker.Accounts) *Roster {
	e := engine.New(engine.Options{StopClock: true})
	t.Cleanup(func() { brokertest.Check(t, e.Close()) })
	for _, p := range before.Permissions {
		brokertest.Must(e.View(p.Vhost).DeclareVhost(t.Context(), broker.Vhost{Name: p.Vhost}))
	}
	brokertest.Check(t, e.SetAccounts(t.Context(), before))
	return brokertest.Must(New(t.Context(), e, "chalk"))
}

func classOf(t *testing.T, names ...string) *Roster {
	r := newClass(t, broker.Accounts{})
	for _, name := range names {
		brokertest.Check(t, logIn(t, r, name, "chalk-123456"))
	}
	return r
}

// logIn does what a listener does: it shows the class the login, and then lets the engine decide.
func logIn(t *testing.T, r *Roster, name, password string) error {
	name = r.UserOf(name)
	accepted := func() bool {
		users := brokertest.Must(r.engine.Accounts(t.Context())).Users
		return slices.ContainsFunc(users, func(u broker.User) bool { return u.Name == name && u.HasPassword(password) })
	}
	if err := r.Enrol(name, password, accepted()); err != nil || accepted() {
		return err
	}
	return fmt.Errorf("the engine refuses %s", name)
}

func TestEnrolment(t *testing.T) {
	r := newClass(t, broker.Accounts{})
	brokertest.Must(r.engine.View("shop").DeclareVhost(t.Context(), broker.Vhost{Name: "shop"}))
	for _, c := range []struct{ name, password, refusal string }{
		{"ann", "chalk", "only enrols"},
		{"ann", "chalk12345", "only enrols"},
		{"annabel", "chalk-Annabel", "only enrols"},
		{"ann", "cheese-123456", "the engine refuses"},
		{"a/b", "chalk-123456", "a student's name"},
		{"shop", "chalk-123456", "name is taken"},
		{"guest", "chalk-123456", "the engine refuses"},
		{"ann", "chalk-123456", ""},
		{"ann", "chalk-654321", "name is taken"},
		{"ann", "chalk-123456", ""},
	} {
		err := logIn(t, r, c.name, c.password)
		if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s with %s: got %v, want %q", c.name, c.password, err, c.refusal)
		}
	}
	if students := r.Students(); len(students) != 1 || students[0].Name != "ann" {
		t.Errorf("the students are %+v", students)
	}
	for _, p := range brokertest.Must(r.engine.Accounts(t.Context())).Permissions {
		if p.User == "ann" && p.Vhost != "ann" {
			t.Errorf("ann may enter %s", p.Vhost)
		}
	}
}

func TestAPasswordFromAnEarlierClassIsNoLogin(t *testing.T) {
	ann := broker.User{Name: "ann"}
	r := newClass(t, broker.Accounts{
		Users:       []broker.User{ann.WithPassword("last-year")},
		Permissions: []broker.Permission{broker.FullPermission("ann", "ann")},
	})
	if err := logIn(t, r, "ann", "last-year"); err == nil || !strings.Contains(err.Error(), "from before this class") {
		t.Errorf("got %v", err)
	}
	brokertest.Check(t, r.engine.SetAccounts(t.Context(), broker.Accounts{Users: []broker.User{ann.WithPassword("set-anew")}}))
	restarted := brokertest.Must(New(t.Context(), r.engine, "chalk"))
	brokertest.Check(t, logIn(t, restarted, "ann", "set-anew"))
}

func TestTimeAtATaskRunsOnBetweenReports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := classOf(t, "ann", "bob")
		r.Report("bob", Progress{Seconds: 5})
		r.Report("ann", Progress{Task: "bind", Seconds: 5})
		time.Sleep(20 * time.Second) // The clock is synctest's.
		if got := r.Students(); got[0].Name != "ann" || got[0].Stuck != 25 || got[1].Stuck != 0 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAWrongAnswerCountsOnceForEachStudent(t *testing.T) {
	r := classOf(t, "ann", "bob")
	common, rare := Answer{"which", "topic"}, Answer{"which", "direct"}
	r.Report("ann", Progress{Record: Record{Wrong: []Answer{rare, rare, rare, common}}})
	r.Report("bob", Progress{Record: Record{Wrong: []Answer{common}}})
	if got := r.WrongAnswers(); len(got) != 2 || got[0].Answer != "topic" || got[0].Students != 2 || got[1].Students != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestAStudentIsAskedOnceAndReportsNoSecret(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	r := newClass(t, broker.Accounts{})
	teacher := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		name, password, _ := request.BasicAuth()
		var p Progress
		if logIn(t, r, name, password) != nil || json.NewDecoder(request.Body).Decode(&p) != nil {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.Report(name, p)
		w.WriteHeader(http.StatusNoContent)
	}))
	defer teacher.Close()

	login, asked := Login{URL: teacher.URL, Name: "ann"}, 0
	for range 2 {
		reporter := brokertest.Must(Join(login, &secret.Masker{}, func() (string, error) {
			asked++
			return "chalk", nil
		}))
		reporter.Begin(Lesson{Name: "routing", Title: "routing"})
		reporter.At("bind")
		reporter.Hinted()
		reporter.Failed("echo " + login.kept())
		reporter.Leave()
	}
	got := r.Students()[0]
	if asked != 1 || got.Lesson != "routing" || got.Task != "" || got.Hints != 2 || got.Failure != "echo "+secret.Mask {
		t.Errorf("after %d questions the teacher sees %+v", asked, got)
	}
}
