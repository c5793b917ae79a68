package class

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/shell/internal/output/event"
)

func TestASilentShellHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := classOf(t, "ann")
		r.Report("ann", Progress{Lesson: "Topics", Task: "bind"})
		time.Sleep(29 * time.Second) // The clock is synctest's.
		if got := r.Students()[0]; got.Presence != event.Here {
			t.Errorf("got %+v", got)
		}
		time.Sleep(time.Second)
		if got := r.Students()[0]; got.Presence != event.Left || got.Stuck != 0 || got.Lesson != "Topics" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestWhatIsKeptOfAStudentIsBounded(t *testing.T) {
	r := classOf(t, "ann", "bob", "eve")
	topics := Mark{Lesson: Lesson{Name: "topics", Number: 5}, Begun: true}
	r.Report("ann", Progress{Record: Record{Lessons: []Mark{topics}}})
	r.Report("bob", Progress{Record: Record{Lessons: []Mark{topics}}})
	long := strings.Repeat("x", 10_000)
	for i := range 200 {
		text := fmt.Sprint(i, long)
		r.Report("eve", Progress{Lesson: text, LessonName: text, Task: text, Failure: text, Seconds: math.MaxInt, Record: Record{
			Hints:   math.MaxInt,
			Lessons: []Mark{{Lesson: Lesson{Name: text, Number: i, Title: text}, Finished: true}},
			Wrong:   []Answer{{text, text}},
		}})
	}
	students := r.Students()
	eve := students[2]
	if size := len(brokertest.Must(json.Marshal(r.students["eve"].kept))); size > 40_000 {
		t.Errorf("%d bytes are kept", size)
	}
	if len(eve.Task) != maxText || len(eve.Failure) != maxText || eve.Stuck < 0 || len(eve.Lessons) > maxLessons {
		t.Errorf("got %d lessons in %.600v", len(eve.Lessons), eve)
	}
	if text := fmt.Sprint(students[0].Lessons); !strings.Contains(text, "{topics 5  begun") {
		t.Errorf("the others' lesson was crowded out of %.600s", text)
	}
}

func TestLessonsOutsideTheMainCourseHaveLetters(t *testing.T) {
	r := classOf(t, "ann", "bob", "cy")
	own := []Mark{{Lesson: Lesson{Name: "own/b", Number: 2}}, {Lesson: Lesson{Name: "own/a", Number: 1}, Begun: true}}
	shipped := []Mark{{Lesson: Lesson{Name: "frames", Number: 1}, Finished: true}, {Lesson: Lesson{Name: "workers", Number: 2}}}
	r.Report("ann", Progress{Record: Record{Lessons: shipped}})
	r.Report("bob", Progress{Record: Record{Lessons: own}})
	r.Report("cy", Progress{Record: Record{Lessons: own}})
	var got []string
	for _, m := range r.Students()[0].Lessons {
		got = append(got, fmt.Sprint(m.Heading, " ", m.Name, " ", m.State))
	}
	if want := "1 own/a not begun; 2 own/b not begun; a frames finished"; strings.Join(got, "; ") != want {
		t.Errorf("got %q", got)
	}
}

// The text is a student as --data has held them since it first held any.
func TestAStoredStudentOpens(t *testing.T) {
	const stored = `{"has_reported":true,"lesson":"Topics","lesson_name":"topics","record":{"lessons":[` +
		`{"name":"direct","number":4,"title":"Direct","begun":true,"finished":true,"saw_answer":true},` +
		`{"name":"topics","number":5,"title":"Topics","begun":true,"skipped":true}],` +
		`"hints":2,"wrong":[{"question":"Which?","given":"eu"}]},"proof":{"fingerprint":"","own":""}}`
	e := classOf(t, "ann", "bob").engine
	brokertest.Check(t, e.SetGlobalParameters(
		broker.Parameter{Name: "stompsh-student:ann", Value: broker.String(stored)},
		broker.Parameter{Name: "stompsh-student:bob", Value: broker.String("{damaged")},
	))
	r := brokertest.Must(New(t.Context(), e, "chalk"))
	const want = "[{ann left Topics  0 2  [{direct 4 Direct finished true false} {topics 5 Topics skipped false false}]} " +
		"{bob enrolled   0 0  [{direct 4 Direct not begun false false} {topics 5 Topics not begun false false}]}] [{Which? eu 1}]"
	if got := fmt.Sprint(r.Students(), r.WrongAnswers()); got != want {
		t.Errorf("got %s", got)
	}
}
