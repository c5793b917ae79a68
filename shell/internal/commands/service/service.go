// Package service holds the commands that reach the service under test: http, exec and start.
package service

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry { return []*interp.Entry{httpCommand(), execCommand(), startCommand()} }

// defaultLimit is how long each of these steps may take.
const defaultLimit = 30 * time.Second

func limitOf(call *interp.Call) time.Duration { return call.Duration("within", defaultLimit) }

// meanwhile does some work on a goroutine, while the shell goes on taking messages and answering requests,
// for which the service may be waiting. The work must end with its context, and has ended on return.
// The error is the shell's own, such as a signal or a lost connection.
func meanwhile(ctx context.Context, call *interp.Call, work func(context.Context)) (late bool, _ error) {
	limited, cancel := context.WithTimeout(ctx, limitOf(call))
	defer cancel()
	done := make(chan struct{})
	box := call.Hub.Mailbox()
	go func() {
		work(limited)
		late = limited.Err() != nil
		close(done)
		box.Wake()
	}()
	isDone := func() (bool, error) {
		select {
		case <-done:
			return true, nil
		default:
			return false, nil
		}
	}
	_, err := call.Hub.Wait(ctx, link.Waiting{For: math.MaxInt64, Real: true, Until: isDone})
	cancel()
	<-done
	return late, cmp.Or(err, context.Cause(ctx))
}

func statusFlag(help string) params.Param {
	return params.Param{Name: "status", Kind: params.Number, Repeated: true, Help: help + "; repeat it to allow several"}
}

// unmetStatus returns what --status has asked for, or "" if the status is one of those.
func unmetStatus(call *interp.Call, status int) string {
	is := func(text string) bool {
		n, _ := strconv.Atoi(text) // Its kind has been checked.
		return n == status
	}
	if slices.ContainsFunc(call.Texts("status"), is) {
		return ""
	}
	return "status " + strings.Join(call.Texts("status"), " or ")
}
