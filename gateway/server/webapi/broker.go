package webapi

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/mgmt"
)

// brokerRoutes describe the broker as a whole.
func brokerRoutes() []route {
	routes := []route{
		{"GET overview", broker.Management, getOverview},
		{"GET whoami", broker.Management, func(r *request) error {
			return answer(r, mgmt.User{Name: r.who.Name, Tags: r.who.Tags}, nil)
		}},
		{"GET version", anyUser, func(r *request) error { return answer(r, r.release().RabbitMQ, nil) }},
		{"GET nodes", broker.Monitoring, func(r *request) error { return answerList(r, r.nodes(), nil) }},
		{"GET nodes/{name}", broker.Monitoring, func(r *request) error {
			found, err := first(r.nodes(), nil, func(n mgmt.NodeReport) bool { return n.Name == r.values["name"] })
			return answer(r, found, err)
		}},
		{"GET auth", anyUser, func(r *request) error {
			return answer(r, map[string]bool{"oauth_enabled": false}, nil)
		}},
		{"GET health/checks/certificate-expiration/{count}/{unit}", broker.Management, checkCertificates},
		{"GET health/checks/below-node-connection-limit", anyUser, func(r *request) error {
			if r.server.Full() {
				return r.unhealthy(health{Reason: "node connection limit is reached"})
			}
			return answer(r, healthy, nil)
		}},
		{"GET health/checks/alarms", broker.Management, checkAlarms},
		{"GET health/checks/local-alarms", broker.Management, checkAlarms},
		{"GET health/checks/port-listener/{port}", broker.Management, checkPort},
		{"GET health/checks/protocol-listener/{protocols}", broker.Management, checkProtocols},
		{"GET health/checks/node-is-quorum-critical", broker.Management, func(r *request) error {
			return answer(r, health{Status: "ok", Reason: "single node cluster"}, nil)
		}},
		{"GET aliveness-test/{vhost}", broker.Management, checkAliveness},
		{"PUT stompsh/alarm", broker.Administrator, switchAlarm},
		{"DELETE stompsh/alarm", broker.Administrator, switchAlarm},
	}
	// An engine that answers at all passes these checks.
	for _, check := range []string{
		"virtual-hosts", "is-in-service", "ready-to-serve-clients", "metadata-store/initialized", "metadata-store/initialized/with-data",
	} {
		routes = append(routes, route{"GET health/checks/" + check, broker.Management, func(r *request) error { return answer(r, healthy, nil) }})
	}
	return routes
}

// release names the broker that is imitated, and stompsh itself.
type release struct {
	RabbitMQ       string `json:"rabbitmq_version"`
	LavinMQ        string `json:"lavinmq_version,omitempty"`
	Product        string `json:"product_name"`
	ProductVersion string `json:"product_version"`
	Stompsh        string `json:"stompsh_version"`
}

func (a *API) release() release {
	imitated := a.engine.Release()
	r := release{RabbitMQ: imitated.Version, Product: a.engine.Product(), ProductVersion: imitated.Version, Stompsh: a.server.Version}
	if imitated.LavinMQ {
		r.LavinMQ = imitated.Version
	}
	return r
}

type overview struct {
	release
	ManagementVersion string            `json:"management_version"`
	RatesMode         string            `json:"rates_mode"`
	ClusterName       string            `json:"cluster_name"`
	Node              string            `json:"node"`
	DisableStats      bool              `json:"disable_stats"`
	Objects           mgmt.ObjectTotals `json:"object_totals"`
	Messages          mgmt.Totals       `json:"queue_totals"`
	Stats             mgmt.Counters     `json:"message_stats"`
	Listeners         []Listener        `json:"listeners,omitempty"`
	ExchangeTypes     []exchangeType    `json:"exchange_types"`
}

type exchangeType struct {
	Name    broker.ExchangeType `json:"name"`
	Enabled bool                `json:"enabled"`
}

func getOverview(r *request) error {
	o := overview{release: r.release(), RatesMode: "basic", ClusterName: r.engine.ClusterName(), Node: engine.NodeName}
	o.ManagementVersion = o.ProductVersion
	for _, name := range r.engine.ExchangeTypes() {
		o.ExchangeTypes = append(o.ExchangeTypes, exchangeType{Name: name, Enabled: true})
	}
	if r.who.Tags.Grant(broker.Monitoring) {
		o.Listeners = r.server.Listeners
	}
	vhosts, err := r.vhostReports()
	for _, v := range vhosts {
		o.Messages.Add(v.Totals)
		o.Stats.Add(v.Stats)
		o.Objects.Channels += v.Objects.Channels
		o.Objects.Connections += v.Objects.Connections
		o.Objects.Consumers += v.Objects.Consumers
		o.Objects.Exchanges += v.Objects.Exchanges
		o.Objects.Queues += v.Objects.Queues
	}
	return answer(r, o, err)
}

func (r *request) alarms() []broker.Alarm {
	state, _ := r.vhost().Health(r.Context()) // The engine always knows.
	for i := range state.Alarms {
		state.Alarms[i].Node = engine.NodeName
	}
	return state.Alarms
}

func (r *request) nodes() []mgmt.NodeReport {
	node := r.engine.NodeReport()
	node.MemoryAlarm = len(r.alarms()) > 0
	return []mgmt.NodeReport{node}
}

func switchAlarm(r *request) error {
	r.engine.SetAlarm(r.Method == http.MethodPut)
	return r.done(false, nil)
}

// health is the answer to a health check.
type health struct {
	Status    string         `json:"status"`
	Reason    string         `json:"reason,omitempty"`
	Alarms    []broker.Alarm `json:"alarms,omitempty"`
	Port      int            `json:"port,omitempty"`
	Protocols []string       `json:"protocols,omitempty"`
}

var healthy = health{Status: "ok"}

func (r *request) unhealthy(h health) error {
	h.Status = "failed"
	writeJSON(r.writer, http.StatusServiceUnavailable, h)
	return nil
}

func checkAlarms(r *request) error {
	if alarms := r.alarms(); len(alarms) > 0 {
		return r.unhealthy(health{Reason: "There are alarms in effect in the cluster", Alarms: alarms})
	}
	return answer(r, healthy, nil)
}

func checkCertificates(r *request) error {
	count, err := strconv.ParseUint(r.values["count"], 10, 16)
	if err != nil {
		return badRequest("Invalid expiration value.")
	}
	daysIn := map[string]float64{"days": 1, "weeks": 7, "months": 365.25 / 12, "years": 365.25}
	days, isUnit := daysIn[r.values["unit"]]
	if !isUnit {
		return badRequest("Time unit not recognised. Supported units: days, weeks, months, years.")
	}
	expiry := r.server.CertificateExpiry
	if !expiry.IsZero() && time.Until(expiry).Hours()/24 < float64(count)*days {
		return r.unhealthy(health{Reason: "Certificates expiring"})
	}
	return answer(r, healthy, nil)
}

const noListener = "No active listener"

func checkPort(r *request) error {
	port, err := strconv.Atoi(r.values["port"])
	if err != nil {
		return badRequest("Invalid port")
	}
	if !slices.ContainsFunc(r.server.Listeners, func(l Listener) bool { return l.Port == port }) {
		return r.unhealthy(health{Reason: noListener})
	}
	return answer(r, health{Status: "ok", Port: port}, nil)
}

func checkProtocols(r *request) error {
	var active []string
	for _, l := range r.server.Listeners {
		active = append(active, l.Protocol)
	}
	otherNames := map[string]string{
		"amqp091": "amqp", "amqps": "amqp/ssl", "stomps": "stomp/ssl", "web-stomp": "http/web-stomp", "management": "http",
	}
	for name := range strings.SplitSeq(strings.ToLower(r.values["protocols"]), ",") {
		if !slices.Contains(active, cmp.Or(otherNames[name], name)) {
			return r.unhealthy(health{Reason: noListener, Protocols: active})
		}
	}
	return answer(r, health{Status: "ok", Protocols: active}, nil)
}

// checkAliveness only lets the user into the vhost, which is all that RabbitMQ 4 does.
func checkAliveness(r *request) error {
	return r.asClient(func(*engine.Conn) error { return answer(r, healthy, nil) })
}
