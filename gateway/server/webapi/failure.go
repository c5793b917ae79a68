package webapi

import (
	"errors"
	"net/http"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

// httpError is a response that reports an error.
type httpError struct {
	status int
	body   mgmt.Error
}

func (f *httpError) Error() string { return f.body.Reason }

func failure(status int, title, reason string) *httpError {
	return &httpError{status, mgmt.Error{Error: title, Reason: reason}}
}

func notAuthorised(reason string) error {
	return failure(http.StatusUnauthorized, "not_authorised", reason)
}

func badRequest(reason string) error { return failure(http.StatusBadRequest, "bad_request", reason) }

func missing(kind string) error { return failure(http.StatusNotFound, "not_found", kind+"_not_found") }

func missingKey(key string) error { return badRequest("[{key_missing," + key + "}]") }

var (
	errNotJSON     = badRequest("not_json")
	errWrongMethod = failure(http.StatusMethodNotAllowed, "Method Not Allowed", "")
	errNotFound    = failure(http.StatusNotFound, "Object Not Found", "Not Found")
	errNotInVhost  = notAuthorised("User not authorised to access virtual host")
	errNotOwner    = notAuthorised("User not authorised to access object")
	// ErrWrongLogin is the answer to a user name or a password that is not right.
	ErrWrongLogin = failure(http.StatusUnauthorized, "not_authorized", "Not_Authorized")
)

// Fail writes the response for an error, which may be one of the engine's refusals.
func Fail(w http.ResponseWriter, err error) {
	f, known := errors.AsType[*httpError](err)
	if !known {
		f = failureOf(err)
	}
	writeJSON(w, f.status, f.body)
}

func failureOf(err error) *httpError {
	refusal, refused := errors.AsType[*broker.Refusal](err)
	switch {
	case !refused || refusal.Code == broker.ResourceError:
		return failure(http.StatusServiceUnavailable, "service_unavailable", err.Error())
	case refusal.Code == broker.NotFound:
		return failure(http.StatusNotFound, "not_found", refusal.Reason)
	case refusal.Code == broker.AccessRefused || refusal.Code == broker.NotAllowed:
		return failure(http.StatusUnauthorized, "not_authorised", "ACCESS_REFUSED - "+refusal.Reason)
	}
	return failure(http.StatusBadRequest, "bad_request", refusal.Reason)
}
