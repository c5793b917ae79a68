package class

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// The paths at which a teacher's listener takes a Progress and a Choice.
const (
	ProgressPath = "/board/progress"
	AnswerPath   = "/board/class/answer"
)

const (
	// reportTimeout is also the longest that a teacher's machine which is away can delay the start of a lesson.
	reportTimeout = 2 * time.Second
	maxReply      = 1 << 20
)

// post sends a request to the teacher's listener, and reads its reply, if it has one.
func (l Login) post(ctx context.Context, password, path string, body []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(l.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.SetBasicAuth(l.Name, password)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusUnauthorized:
		return errRefused
	case response.StatusCode == http.StatusBadRequest:
		return fmt.Errorf("%.500s", bytes.TrimSpace(text))
	case response.StatusCode == http.StatusNoContent:
		return nil
	case response.StatusCode != http.StatusOK || json.Unmarshal(text, reply) != nil:
		return fmt.Errorf("it answered %s, and not as a class does; check the address", response.Status)
	}
	return nil
}
