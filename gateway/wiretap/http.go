package wiretap

import (
	"bufio"
	"bytes"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"stompsh/gateway/broker"
)

// errNoUpgrade ends the decoding of plain HTTP. The sink has been given the request or the response, which says as much.
var errNoUpgrade = errors.New("it is not a WebSocket")

var errNotHTTP = errors.New("it is not HTTP, which a WebSocket starts with")

// readUpgrade collects the head of the HTTP request or response. It returns what follows that.
func (s *webStream) readUpgrade(p []byte) ([]byte, error) {
	const blankLine = "\r\n\r\n"
	searched := max(0, len(s.partial)-len(blankLine))
	s.partial = append(s.partial, p...)
	if first := s.partial[0]; first < 'A' || first > 'Z' {
		return nil, errNotHTTP
	}
	at := bytes.Index(s.partial[searched:], []byte(blankLine))
	if at < 0 {
		if len(s.partial) > maxHead {
			return nil, errNotHTTP
		}
		return nil, nil
	}
	end := searched + at + len(blankLine)
	head, rest := bufio.NewReader(bytes.NewReader(s.partial[:end])), s.partial[end:]
	s.partial = nil
	read := readRequest
	if s.direction == ToClient {
		read = readResponse
	}
	f, err := read(head)
	if err != nil {
		return nil, errNotHTTP // The parser's own error would quote the line.
	}
	s.sink.Frame(f)
	if !strings.EqualFold(f.Text("upgrade"), "websocket") {
		return nil, errNoUpgrade
	}
	s.upgraded = true
	return rest, nil
}

func readRequest(head *bufio.Reader) (*Frame, error) {
	request, err := http.ReadRequest(head)
	if err != nil {
		return nil, err
	}
	fields := broker.Table{
		{Name: "method", Value: broker.String(request.Method)},
		{Name: "path", Value: broker.String(request.RequestURI)},
	}
	return &Frame{Direction: ToBroker, Name: HTTPRequest, fields: withHeaders(fields, request.Header)}, nil
}

func readResponse(head *bufio.Reader) (*Frame, error) {
	response, err := http.ReadResponse(head, nil) //nolint:bodyclose // It reads from memory.
	if err != nil {
		return nil, err
	}
	fields := broker.Table{{Name: "status", Value: broker.Int(response.StatusCode)}}
	return &Frame{Direction: ToClient, Name: HTTPResponse, fields: withHeaders(fields, response.Header)}, nil
}

func withHeaders(fields broker.Table, header http.Header) broker.Table {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		value := broker.String(strings.Join(header[name], ", "))
		fields = append(fields, broker.Field{Name: strings.ToLower(name), Value: value})
	}
	return fields
}
