package board

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/server"
	"stompsh/gateway/transports/socket"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/text/secret"
)

//go:embed page/*.html page/*.css page/*.js
var files embed.FS

const (
	securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
	maxRequest     = 64 << 10
	requestTimeout = 10 * time.Second
)

// visit is one request, with what its sender may do.
type visit struct {
	*Board
	*http.Request
	writer http.ResponseWriter
	name   string
	// login is what they publish with. Without a user, it is the shell's own.
	login broker.Login
	// vhosts are those that they may see, and readable those whose messages they may see too.
	vhosts, readable []string
	// home is the vhost that the page opens on, if they may see it.
	home string
	// isOwner is true of an administrator, and of whoever has the URL of Listen. They also see findings and the class.
	isOwner bool
}

// Pages returns the board as the pages of an engine's listener. owner is the listener's own login, if it has one.
func (b *Board) Pages(owner string) func(http.ResponseWriter, *http.Request, server.Visitor) {
	return func(w http.ResponseWriter, r *http.Request, who server.Visitor) {
		v := &visit{Board: b, Request: r, writer: w, name: who.Name, vhosts: who.Vhosts}
		if who.Name != owner {
			v.login.User = who.Name
			_, v.login.Password, _ = r.BasicAuth()
		}
		if who.Tags.Grant(broker.Administrator) {
			v.seeAll()
		} else {
			accounts, _ := b.target.Load().Engine.Accounts(r.Context()) // The engine always has them.
			for _, p := range accounts.Permissions {
				if p.User == who.Name && p.Read == ".*" {
					v.readable = append(v.readable, p.Vhost)
				}
			}
		}
		v.serve(r.URL.Path)
	}
}

func (v *visit) seeAll() {
	v.isOwner = true
	if t := v.target.Load(); t.Engine != nil {
		all, _ := t.Engine.View("").Vhosts(v.Context()) // The engine always has them.
		v.vhosts = nil
		for _, each := range all {
			v.vhosts = append(v.vhosts, each.Name)
		}
	}
	v.readable = v.vhosts
}

// Listen serves the board on loopback, to whoever has the URL that it returns. address is a port, or host:port.
func (b *Board) Listen(address, vhost string) (url string, stop func() error, _ error) {
	l, err := socket.ListenOnLoopback(address)
	if errors.Is(err, socket.ErrNotLoopback) {
		return "", nil, fail.Usage("the board needs a port, or an address on loopback; listen --http serves it to other machines")
	}
	if err != nil {
		return "", nil, err
	}
	token := strings.ToLower(rand.Text())
	handle := func(w http.ResponseWriter, r *http.Request) {
		given, path, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		if subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
			http.Error(w, "open the whole address that stompsh has printed", http.StatusForbidden)
			return
		}
		v := &visit{Board: b, Request: r, writer: w, vhosts: []string{vhost}, home: vhost}
		v.seeAll()
		v.serve("/" + path)
	}
	server := &http.Server{
		Handler:      http.NewCrossOriginProtection().Handler(http.HandlerFunc(handle)),
		ReadTimeout:  requestTimeout,
		WriteTimeout: 2 * requestTimeout,
	}
	go func() { _ = server.Serve(l) }() // It ends only when it is closed.
	b.stop = func() error {
		if b.keepServing.Load() {
			return nil
		}
		return server.Close()
	}
	return "http://" + l.Addr().String() + "/" + token + "/", b.stop, nil
}

func (v *visit) serve(path string) {
	header := v.writer.Header()
	header.Set("Content-Security-Policy", securityPolicy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	// A look at the broker is shared, so one viewer's leaving must not cut it short.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.Context()), requestTimeout)
	defer cancel()
	var err error
	switch v.Method + " " + path {
	case "GET /board/state":
		err = v.sendState(ctx)
	case "GET /board/message":
		err = v.sendDetail(ctx)
	case "POST /board/explain":
		err = v.withMessage(ctx, v.explain)
	case "POST /board/publish":
		err = v.withMessage(ctx, v.publish)
	default:
		if isClassPath(path) {
			err = v.serveClass(ctx, path)
			break
		}
		page, _ := fs.Sub(files, "page") // The name is valid.
		http.ServeFileFS(v.writer, v.Request, page, cmp.Or(strings.TrimPrefix(path, "/"), "index.html"))
	}
	if err != nil {
		http.Error(v.writer, v.secrets.Step(err.Error()), http.StatusBadRequest)
	}
}

func (v *visit) send(answer any) error {
	v.writer.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(v.writer).Encode(secret.Without(v.secrets, answer))
}

func (v *visit) receive(into any) error {
	return json.NewDecoder(http.MaxBytesReader(v.writer, v.Body, maxRequest)).Decode(into)
}

// vhost returns the one that the request names. If the visitor may not see that, a GET has their home or their first instead.
func (v *visit) vhost() (string, error) {
	if named := v.URL.Query().Get("vhost"); slices.Contains(v.vhosts, named) {
		return named, nil
	}
	if len(v.vhosts) == 0 || v.Method != http.MethodGet {
		return "", errors.New("this user has no permission in that vhost")
	}
	return v.vhosts[max(0, slices.Index(v.vhosts, v.home))], nil
}
