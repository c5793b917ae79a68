package webapi

import (
	"cmp"
	"encoding/json"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/mgmt"
)

// topologyRoutes are for exchanges and queues.
func topologyRoutes() []route {
	return []route{
		{"GET exchanges", broker.Management, getExchanges},
		{"GET exchanges/{vhost}", broker.Management, getExchanges},
		{"GET exchanges/{vhost}/{exchange}", broker.Management, func(r *request) error {
			report, err := r.vhost().ExchangeReport(r.exchange("exchange"))
			return answer(r, report, err)
		}},
		{"PUT exchanges/{vhost}/{exchange}", broker.Management, putExchange},
		{"DELETE exchanges/{vhost}/{exchange}", broker.Management, deleteExchange},
		{"GET queues", broker.Management, getQueues},
		{"GET queues/detailed", broker.Management, getQueues},
		{"GET queues/{vhost}", broker.Management, getQueues},
		{"GET queues/{vhost}/{queue}", broker.Management, func(r *request) error {
			report, err := r.vhost().QueueReport(r.values["queue"], true)
			if err != nil || !r.URL.Query().Has("msg_rates_age") {
				return answer(r, r.withHistories(report), err)
			}
			history, err := r.vhost().History(r.Context(), r.values["queue"])
			return answer(r, report.WithSamples(history, r.engine.Now()), err)
		}},
		{"PUT queues/{vhost}/{queue}", broker.Management, putQueue},
		{"DELETE queues/{vhost}/{queue}", broker.Management, deleteQueue},
		{"DELETE queues/{vhost}/{queue}/contents", broker.Management, purgeQueue},
	}
}

// exchange returns a name from the path, in which the default exchange is amq.default.
func (r *request) exchange(name string) string {
	if r.values[name] == "amq.default" {
		return ""
	}
	return r.values[name]
}

func getExchanges(r *request) error {
	all, err := gather(r, broker.Administrator, func(_ string, view engine.View) ([]mgmt.ExchangeReport, error) { return view.ExchangeReports() })
	return r.answerPages(rowsOf(all, func(x mgmt.ExchangeReport) string { return x.Name }), err)
}

// declaration is the body of a PUT of an exchange or a queue.
type declaration struct {
	Type       string       `json:"type"`
	Durable    flag         `json:"durable"`
	AutoDelete flag         `json:"auto_delete"`
	Internal   flag         `json:"internal"`
	Arguments  broker.Table `json:"arguments"`
}

func putExchange(r *request) error {
	var d declaration
	if err := decode(r, &d); err != nil {
		return err
	}
	return r.asUser(func(conn *engine.Conn) error {
		return r.done(conn.DeclareExchange(r.Context(), broker.Exchange{
			Name: r.exchange("exchange"), Type: cmp.Or(broker.ExchangeType(d.Type), broker.Direct),
			Durable: bool(d.Durable), AutoDelete: bool(d.AutoDelete), Internal: bool(d.Internal), Arguments: d.Arguments,
		}))
	})
}

func (r *request) condition() broker.Condition {
	return broker.Condition{IfUnused: r.URL.Query().Get("if-unused") == "true", IfEmpty: r.URL.Query().Get("if-empty") == "true"}
}

func deleteExchange(r *request) error {
	if _, err := r.vhost().ExchangeReport(r.exchange("exchange")); err != nil {
		return errNotFound
	}
	return r.asUser(func(conn *engine.Conn) error {
		return r.done(false, conn.DeleteExchange(r.Context(), r.exchange("exchange"), r.condition()))
	})
}

func (r *request) withHistories(report mgmt.QueueReport) mgmt.QueueReport {
	if r.wantsHistories {
		return report.WithHistories()
	}
	return report
}

func getQueues(r *request) error {
	return r.answerPages(gather(r, broker.Administrator, func(_ string, view engine.View) (rows []row, _ error) {
		names, err := view.QueueNames()
		for _, name := range names {
			rows = append(rows, row{name, func() json.RawMessage {
				if report, err := view.QueueReport(name, false); err == nil {
					return encode(r.withHistories(report))
				}
				return nil
			}})
		}
		return rows, err
	}))
}

func putQueue(r *request) error {
	var d declaration
	if err := decode(r, &d); err != nil {
		return err
	}
	return r.asUser(func(conn *engine.Conn) error {
		spec := broker.Queue{Name: r.values["queue"], Durable: bool(d.Durable), AutoDelete: bool(d.AutoDelete), Arguments: d.Arguments}
		status, err := conn.DeclareQueue(r.Context(), spec)
		return r.done(status.Created, err)
	})
}

// onQueue runs work as the user, if the path's queue exists.
func (r *request) onQueue(work func(conn *engine.Conn, queue string) (int, error)) error {
	if _, err := r.vhost().QueueReport(r.values["queue"], false); err != nil {
		return errNotFound
	}
	return r.asUser(func(conn *engine.Conn) error {
		_, err := work(conn, r.values["queue"])
		return r.done(false, err)
	})
}

func deleteQueue(r *request) error {
	return r.onQueue(func(conn *engine.Conn, queue string) (int, error) {
		return conn.DeleteQueue(r.Context(), queue, r.condition())
	})
}

func purgeQueue(r *request) error {
	return r.onQueue(func(conn *engine.Conn, queue string) (int, error) { return conn.PurgeQueue(r.Context(), queue) })
}
