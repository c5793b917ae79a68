package render

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

func response(e event.Response) []string {
	return detailed(strings.TrimSpace(fmt.Sprint("HTTP ", e.Status, " ", http.StatusText(e.Status))), wording.FirstLines(e.Body))
}

func ran(e event.Ran) []string {
	output := slices.Concat(wording.FirstLines(e.Output), wording.LastLines(e.Stderr))
	return detailed(fmt.Sprint(Safe(e.Program), " ended with status ", e.Status), output)
}
