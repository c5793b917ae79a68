//go:build live

package board_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	tabs "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"stompsh/shell/internal/board/class"
	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/modes/lesson"
	"stompsh/shell/internal/shelltest"
)

var roomNames = strings.Split("Ann Lee,Bartholomew,Cy,Dee,Emeka,Farah,Gus,Hana,Ivo,Jo,Kofi,Lena,Mei,Nils,Omar,Pia,Quinn,Rosa,"+
	"Sam,Tariq,Una,Vik,Wen,Xavi,Yuki,Zoë,seat-9,seat-10,seat-11", ",")

func postAs(t *testing.T, api, name, path string, body any) {
	t.Helper()
	text := shelltest.OrFatal(json.Marshal(body))(t)
	request := shelltest.OrFatal(http.NewRequestWithContext(t.Context(), http.MethodPost, api+path, bytes.NewReader(text)))(t)
	request.SetBasicAuth(name, "chalk-own-"+name)
	response, err := http.DefaultClient.Do(request)
	shelltest.NoError(t, err)
	if response.Body.Close() != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s for %s: %s", path, name, response.Status)
	}
}

// fillRoom reports as the shells of students would, who are at various places in the shipped course.
func fillRoom(t *testing.T, api string) {
	course := lesson.Contents(commands.Table())
	for i, name := range roomNames {
		at := course[(5+i*i)%len(course)]
		p := class.Progress{Lesson: at.Title, LessonName: at.Name, Task: "Make it so.", Seconds: i % 7 * 40, Leaving: i%9 == 4}
		p.Wrong = []class.Answer{{Question: "Which queues get it?", Given: "<b id=bold>"}}
		for _, l := range course {
			mark := class.Mark{Lesson: class.Lesson{Name: l.Name, Number: l.Number, Title: l.Title}, Begun: l.Number <= at.Number}
			mark.Skipped = l.Number < at.Number && (i+l.Number)%11 == 0
			mark.Finished = l.Number < at.Number && !mark.Skipped
			mark.SawAnswer = mark.Begun && (i+l.Number)%7 == 0
			p.Lessons = append(p.Lessons, mark)
		}
		postAs(t, api, name, class.ProgressPath, p)
	}
}

func TestLiveBoardShowsTheClassAndItsPrediction(t *testing.T) {
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	api := shelltest.ServeWithAPI(t, "--class --quiet --init testdata/board.stomp")[3]
	shelltest.Run("", "learn", "1", "--class", api, "--name", "Al").Want(t, 0)
	p := openPage(t, asGuest(api))
	fillRoom(t, api)
	p.do(chromedp.Click("#show-class"))
	p.shows("#students tr.left", "Al○·")
	p.shows("#students tr.here", "Ann Lee✓✓✓✓✓○·")
	p.shows("#students tr.here", "Cy✓✓✓✓✓*✓✓✓»○·")
	p.shows("#wrong", "<b id=bold>")
	if p.count("#bold") > 0 {
		t.Error("an answer became markup")
	}
	const outOfSight = `[...document.querySelectorAll('#students tbody tr')].filter((row) => {
		const box = row.getBoundingClientRect();
		return box.right > innerWidth || (innerWidth > 640 && box.bottom > document.querySelector('#class').getBoundingClientRect().bottom);
	}).length`
	for _, width := range []int64{640, 1280} {
		var rows int
		p.do(chromedp.EmulateViewport(width, 720), chromedp.Evaluate(outOfSight, &rows))
		p.photograph(fmt.Sprint("class-", width), width, 720)
		if rows > 0 || p.count("#students tbody tr") != 30 {
			t.Errorf("%d px wide, %d of %d students are out of sight", width, rows, p.count("#students tbody tr"))
		}
	}
	var csv string
	p.do(chromedp.Evaluate(`{
		const request = new XMLHttpRequest();
		request.open('GET', document.querySelector('#save-class').href, false);
		request.send();
		request.responseText;
	}`, &csv))
	shelltest.Result{Text: csv}.Want(t, 0, "name,presence,", "Al,left,", `"finished, saw an answer"`)

	p.shows("#exchange", "orders")
	p.do(chromedp.Click("#ask-class"), chromedp.SetValue("#ask-exchange", "orders"), chromedp.SendKeys("#ask-key", "us.paid"))
	p.photograph("prediction-form", 1280, 720)
	p.do(chromedp.Click("#ask button"))
	p.shows("#question", "orders with key us.paid")

	// A student's tab has another host name, so that the browser keeps the two logins apart.
	tab, closeTab := chromedp.NewContext(p.browser)
	t.Cleanup(closeTab)
	student := page{t, tab}
	student.do(chromedp.Navigate(shelltest.WithLogin(strings.Replace(api, "127.0.0.1", "localhost", 1), "cy:chalk-own-Cy")), chromedp.EmulateViewport(640, 720))
	student.shows("#question-bindings", "queue shipping")
	student.do(chromedp.Click(`#choices [value="shipping"]`), chromedp.Click("#answer button"))
	student.shows("#own-answer", "You said: shipping.")
	student.photograph("prediction-student", 640, 720)
	if student.count("#show-class:not([hidden]), #ask-class:not([hidden]), #next-stage:not([hidden])") > 0 {
		t.Error("a student has the teacher's buttons")
	}
	var asked struct{ Prediction class.Step }
	response, err := http.Get(asGuest(api) + "board/class")
	shelltest.NoError(t, err)
	shelltest.NoError(t, json.NewDecoder(response.Body).Decode(&asked))
	shelltest.NoError(t, response.Body.Close())
	for i, name := range roomNames[3:18] {
		queues := [][]string{{"audit", "billing"}, {"billing"}, {"billing", "audit"}, {}, {"audit", "billing"}}[i%5]
		postAs(t, api, name, class.AnswerPath, class.Choice{ID: asked.Prediction.ID, Queues: queues})
	}

	p.do(tabs.BringToFront())
	p.shows("#answered", "16 of ")
	if p.count("#spread li") > 0 {
		t.Error("the spread is shown while answers are taken")
	}
	p.do(chromedp.Click("#next-stage"))
	p.shows("#spread li", "audit, billing9")
	student.shows("#spread li", "none3")
	if p.count("#spread .right, #links .lit")+student.count("#spread .right") > 0 {
		t.Error("the answer is shown before the message is sent")
	}
	p.do(chromedp.Click("#pause"))
	p.shows("#pause", "Play")
	p.do(chromedp.Click("#next-stage"))
	p.shows("#pause", "Pause")
	p.shows("#spread .right", "✓ audit, billing9")
	p.shows("#links .lit", "")
	p.shows("#messages", "prediction")
	student.shows("#own-answer", "✗ You said: shipping.")
	p.photograph("prediction-640", 640, 720)
	p.photograph("prediction-1280", 1280, 720)
}
