package webapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp/syntax"
	"runtime/debug"
	"sync"

	"github.com/tidwall/gjson"
)

// The limits in this file keep the memory that one user's requests take in proportion to the engine's MaxMemory.

const (
	// maxBody limits the body of a publish or of definitions. A message of 16 MiB fits in it as base64.
	maxBody = 24 << 20
	// maxObject limits any other body, a publish without its payload, and each entry of definitions.
	maxObject = 256 << 10
	// smallBody is the most that a request can send without waiting for API.largeBody.
	smallBody = 16 << 10
	// maxPattern limits the patternSize of a policy's or a permission's regular expression.
	maxPattern = 16 << 10
	// maxReads is how many of one user's reads are answered at a time. The others wait.
	maxReads = 2
)

func tooLarge(what string, limit int) error {
	size := fmt.Sprintf("%d KiB", limit>>10)
	if limit >= 1<<20 {
		size = fmt.Sprintf("%d MiB", limit>>20)
	}
	return failure(http.StatusRequestEntityTooLarge, "bad_request", what+" is larger than the limit of "+size)
}

// semaphore has room for as many holders as its capacity.
type semaphore chan struct{}

func (s semaphore) acquire(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s semaphore) release() { <-s }

// readLimiter applies maxReads to each user separately, so that a slow client holds up no other user.
type readLimiter struct {
	mu     sync.Mutex // guards byUser, and the requests of each entry
	byUser map[string]*userReads
}

type userReads struct {
	running semaphore
	// requests counts those that are running or waiting.
	requests int
}

// run waits for the user's turn, and then calls read.
func (l *readLimiter) run(ctx context.Context, user string, read func() error) error {
	reads := l.enter(user)
	defer l.leave(user)
	if err := reads.running.acquire(ctx); err != nil {
		return err
	}
	defer reads.running.release()
	return read()
}

func (l *readLimiter) enter(user string) *userReads {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byUser[user] == nil {
		l.byUser[user] = &userReads{running: make(semaphore, maxReads)}
	}
	l.byUser[user].requests++
	return l.byUser[user]
}

func (l *readLimiter) leave(user string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byUser[user].requests--
	if l.byUser[user].requests == 0 {
		delete(l.byUser, user)
	}
}

// memoryBudget is the engine's MaxMemory, but never so low that ordinary definitions would be refused.
func (a *API) memoryBudget() int { return max(a.engine.MaxMemory(), 16<<20) }

// withBody reads a body of at most limit bytes into r.body, and then calls handle.
func (r *request) withBody(limit int, handle func() error) error {
	if r.ContentLength > int64(limit) {
		return tooLarge("the body", limit)
	}
	if r.ContentLength < 0 || r.ContentLength > smallBody {
		if err := r.largeBody.acquire(r.Context()); err != nil {
			return err
		}
		defer r.largeBody.release()
		defer r.freeBody()
	}
	if err := r.readBody(limit); err != nil {
		return err
	}
	return handle()
}

func (r *request) readBody(limit int) error {
	var err error
	if r.ContentLength >= 0 {
		r.body = make([]byte, r.ContentLength)
		_, err = io.ReadFull(r.Body, r.body)
	} else {
		r.body, err = io.ReadAll(http.MaxBytesReader(r.writer, r.Body, int64(limit)))
		r.collectGarbage(len(r.body)) // ReadAll has left the pieces that it joined.
	}
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return tooLarge("the body", limit)
	}
	if err != nil {
		return badRequest("the body could not be read")
	}
	return nil
}

func (r *request) freeBody() {
	size := len(r.body)
	r.body = nil
	r.collectGarbage(size)
}

// collectGarbage runs the collector if size is large beside the engine's memory. Left to itself, the collector
// would let the heap grow to twice what a body and its decoded copies took.
func (a *API) collectGarbage(size int) {
	if size > a.memoryBudget()/16 {
		debug.FreeOSMemory()
	}
}

// checkDefinitionsSize refuses definitions that would take too much memory once they are parsed.
func (r *request) checkDefinitionsSize() error {
	const advice = "; split them, or raise --max-memory"
	maxValues := r.memoryBudget() / 64
	maxEntries := r.memoryBudget() / 640
	if countValues(r.body) > maxValues {
		return badRequest(fmt.Sprintf("the definitions have more than the limit of %d values%s", maxValues, advice))
	}
	entries := 0
	largest := 0
	for _, section := range gjson.ParseBytes(r.body).ForEach {
		if !section.IsArray() {
			largest = max(largest, len(section.Raw))
			continue
		}
		for _, entry := range section.ForEach {
			entries++
			largest = max(largest, len(entry.Raw))
		}
	}
	if entries > maxEntries {
		return badRequest(fmt.Sprintf("the definitions have more than the limit of %d entries%s", maxEntries, advice))
	}
	if largest > maxObject {
		return tooLarge("an entry of the definitions", maxObject)
	}
	return nil
}

// countValues returns at least the number of values inside a JSON text, since each follows one of these characters.
func countValues(text []byte) int {
	return bytes.Count(text, []byte(",")) + bytes.Count(text, []byte("{")) + bytes.Count(text, []byte("["))
}

// checkPatterns refuses the regular expressions of one request if any of them, or all together, would compile to too much.
func (a *API) checkPatterns(patterns ...string) error {
	maxTotal := a.memoryBudget() / 64
	total := 0
	for _, pattern := range patterns {
		size := patternSize(pattern)
		if size > maxPattern {
			return tooLarge("a pattern, with its repetitions written out,", maxPattern)
		}
		total += size
		if total > maxTotal {
			return tooLarge("the sum of the patterns, with their repetitions written out,", maxTotal)
		}
	}
	return nil
}

// patternSize is about how long a regular expression is once a{3} has been written as aaa, which is what compiling does.
func patternSize(pattern string) int {
	if len(pattern) > maxPattern {
		return len(pattern)
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return len(pattern) // The engine refuses it, or uses a matcher that does not write repetitions out.
	}
	return max(len(pattern), expandedSize(parsed))
}

func expandedSize(re *syntax.Regexp) int {
	if re.Op == syntax.OpRepeat {
		return expandedSize(re.Sub[0]) * max(1, re.Min, re.Max)
	}
	size := max(1, len(re.Rune))
	if re.Op == syntax.OpCharClass {
		size = 1 + len(re.Rune)/32 // Its ranges take far less memory than as many characters to match.
	}
	for _, part := range re.Sub {
		size += expandedSize(part)
	}
	return size
}
