package suite

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"time"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/apiclient"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

const retryAfter = 250 * time.Millisecond

// awaitBroker returns once the broker and its API answer. A refusal is an answer, which the scripts then meet and report.
func (s *Suite) awaitBroker(ctx context.Context, address target.Address) error {
	if s.Wait <= 0 {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, s.Wait)
	defer cancel()
	var reason error
	for {
		err := s.probe(waiting, address)
		if isAnswer(err) {
			return nil
		}
		if reason == nil {
			out := s.Env.Printer()
			out.Emit(event.Note{Text: fmt.Sprintf("waiting up to %v for %s", s.Wait, address.Description())})
			_ = out.Flush() // The results go to the same place, and report any error.
		}
		if reason == nil || waiting.Err() == nil {
			reason = err
		}
		select {
		case <-time.After(retryAfter):
		case <-waiting.Done():
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fmt.Errorf("the broker was not up within %v: %w", s.Wait, reason)
		}
	}
}

func (s *Suite) probe(ctx context.Context, address target.Address) error {
	nowhere := render.Stream{Writer: io.Discard}
	return s.Env.WithSessionAt(address, link.Options{}, render.NewPrinter(render.Raw, nowhere, nowhere, nil), func(run *interp.Session) error {
		conn := run.Hub.Current
		login := adapter.Request{Frame: frames.Frame{Command: frames.Connect, Headers: conn.Login()}}
		if err := conn.Connect(ctx, login); err != nil || !address.NamesAPI() {
			return err
		}
		return conn.Target.Require(ctx, target.Admin, "")
	})
}

// isAnswer reports whether waiting longer would change nothing.
func isAnswer(err error) bool {
	if code := broker.CodeOf(err); code == broker.ConnectionForced || code == broker.InternalError {
		return false // These come from a broker that is starting or stopping.
	}
	return err == nil || fail.Is[*broker.Refusal](err) || fail.Is[fail.UsageError](err) ||
		fail.Is[*tls.CertificateVerificationError](err) || errors.Is(err, apiclient.ErrUnauthorized)
}
