package board

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"stompsh/shell/internal/board/class"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
)

// classState is the answer to page/class.js. Only the teacher gets the students, and only on asking for them.
type classState struct {
	IsTeacher  bool                `json:"isTeacher"`
	Prediction *event.Prediction   `json:"prediction"`
	Students   []event.Student     `json:"students"`
	Wrong      []event.WrongAnswer `json:"wrong"`
}

func isClassPath(path string) bool {
	return path == class.ProgressPath || strings.HasPrefix(path, "/board/class")
}

// serveClass answers a request for which isClassPath holds.
func (v *visit) serveClass(ctx context.Context, path string) error {
	request := v.Method + " " + path
	switch {
	case v.Class == nil && request == "GET /board/class":
		return v.send(nil)
	case v.Class == nil:
		return errors.New("there is no class here")
	}
	switch request {
	case "GET /board/class":
		return v.sendClass()
	case "POST " + class.ProgressPath:
		return v.takeProgress()
	case "POST " + class.AnswerPath:
		return v.takeAnswer()
	}
	if !v.isOwner {
		http.Error(v.writer, "that is for the teacher", http.StatusForbidden)
		return nil
	}
	switch request {
	case "GET /board/class.csv":
		v.writer.Header().Set("Content-Type", "text/csv; charset=utf-8")
		v.writer.Header().Set("Content-Disposition", `attachment; filename="class.csv"`)
		_, err := v.writer.Write(v.Class.CSV(v.secrets))
		return err
	case "POST /board/class/ask":
		return v.takeQuestion(ctx)
	case "POST /board/class/next":
		return v.takeStep(ctx)
	}
	http.NotFound(v.writer, v.Request)
	return nil
}

func (v *visit) sendClass() error {
	s := classState{IsTeacher: v.isOwner, Prediction: v.Class.Prediction(v.name)}
	if v.isOwner && v.URL.Query().Has("students") {
		s.Students = v.Class.Students()
		s.Wrong = v.Class.WrongAnswers()
	}
	return v.send(s)
}

func (v *visit) takeProgress() error {
	var progress class.Progress
	if err := v.receive(&progress); err != nil {
		return err
	}
	reply := v.Class.Report(v.name, progress)
	// The record is the student's own text. Masked, it would no longer merge with their copy.
	reply.Prediction = secret.Without(v.secrets, reply.Prediction)
	v.writer.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(v.writer).Encode(reply)
}

func (v *visit) takeAnswer() error {
	var choice class.Choice
	if err := v.receive(&choice); err != nil {
		return err
	}
	if err := v.Class.Answer(v.name, choice); err != nil {
		return err
	}
	return v.sendClass()
}

func (v *visit) takeQuestion(ctx context.Context) error {
	vhost, err := v.vhost()
	if err != nil {
		return err
	}
	var given struct {
		Exchange string `json:"exchange"`
		Key      string `json:"key"`
		// Headers are typed as name:value, with commas between them.
		Headers string `json:"headers"`
	}
	if err := v.receive(&given); err != nil {
		return err
	}
	var headers []params.Value
	for header := range strings.SplitSeq(given.Headers, ",") {
		name, text, isPair := strings.Cut(header, ":")
		switch {
		case isPair && !strings.HasPrefix(text, "="):
			headers = append(headers, params.Value{Name: strings.TrimSpace(name), Text: strings.TrimSpace(text)})
		case strings.TrimSpace(header) != "":
			return errors.New("write headers as name:text, with commas between them; for a typed one, use class ask at the prompt")
		}
	}
	m, err := compose.Message(given.Exchange, given.Key, headers)
	if err != nil {
		return err
	}
	if err := v.AskClass(ctx, vhost, m); err != nil {
		return err
	}
	return v.sendClass()
}

func (v *visit) takeStep(ctx context.Context) error {
	var from class.Step
	if err := v.receive(&from); err != nil {
		return err
	}
	if _, err := v.AdvanceClass(ctx, from); err != nil {
		return err
	}
	return v.sendClass()
}
