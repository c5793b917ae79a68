package webapi

import (
	"cmp"
	"errors"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/mgmt"
)

// clientRoutes are for connections, channels and consumers. Without the monitoring tag, a user sees only their own connections.
func clientRoutes() []route {
	return []route{
		{"GET connections", broker.Management, getConnections},
		{"GET vhosts/{vhost}/connections", broker.Management, getConnections},
		{"GET connections/username/{user}", broker.Management, func(r *request) error {
			if !r.sees(mgmt.Owner{User: r.values["user"]}) {
				return errNotOwner
			}
			all, err := r.connections()
			return answerList(r, keep(all, r.ofUser), err)
		}},
		{"DELETE connections/username/{user}", broker.Management, func(r *request) error {
			all, _ := r.connections() // It fails only for a vhost in the path.
			return r.closeAll(keep(all, r.ofUser))
		}},
		{"GET connections/{name}", broker.Management, func(r *request) error {
			found, err := r.namedConnection()
			return answer(r, found, err)
		}},
		{"DELETE connections/{name}", broker.Management, func(r *request) error {
			found, err := r.namedConnection()
			if err != nil {
				return err
			}
			return r.closeAll([]mgmt.ConnectionReport{found})
		}},
		{"GET connections/{name}/channels", broker.Management, func(r *request) error {
			_, err := r.namedConnection()
			all, _ := r.channelList() // It fails only for a vhost in the path.
			return answerList(r, keep(all, func(ch mgmt.ChannelReport) bool { return ch.Connection.Name == r.values["name"] }), err)
		}},
		{"GET channels", broker.Management, getChannels},
		{"GET vhosts/{vhost}/channels", broker.Management, getChannels},
		{"GET channels/{name}", broker.Management, func(r *request) error {
			all, err := r.channels()
			found, err := first(all, err, func(ch mgmt.ChannelReport) bool {
				return ch.Name == r.values["name"] && r.sees(ch.Owner)
			})
			return answer(r, found, err)
		}},
		{"GET consumers", broker.Management, getConsumers},
		{"GET consumers/{in}", broker.Management, func(r *request) error {
			// The pattern avoids {vhost}, for which authorize would refuse a monitoring user. gather checks it instead.
			r.values["vhost"] = r.values["in"]
			return getConsumers(r)
		}},
	}
}

func (r *request) sees(o mgmt.Owner) bool {
	return o.User == r.who.Name || r.who.Tags.Grant(broker.Monitoring)
}

func (r *request) ofUser(c mgmt.ConnectionReport) bool { return c.User == r.values["user"] }

func (r *request) connections() ([]mgmt.ConnectionReport, error) {
	all, err := gather(r, broker.Monitoring, func(_ string, view engine.View) ([]mgmt.ConnectionReport, error) { return view.ConnectionReports() })
	return keep(all, func(c mgmt.ConnectionReport) bool { return r.sees(c.Owner) }), err
}

func (r *request) namedConnection() (mgmt.ConnectionReport, error) {
	all, err := r.connections()
	return first(all, err, func(c mgmt.ConnectionReport) bool { return c.Name == r.values["name"] })
}

func getConnections(r *request) error {
	all, err := r.connections()
	return r.answerPages(rowsOf(all, func(c mgmt.ConnectionReport) string { return c.Name }), err)
}

func (r *request) closeAll(all []mgmt.ConnectionReport) error {
	for _, c := range all {
		if c.User != r.who.Name && !r.who.Tags.Grant(broker.Administrator) {
			return errNotOwner
		}
		if c.Address == "" {
			return badRequest(c.Name + " is the broker's own shell, which cannot be closed from outside")
		}
		// One that has ended meanwhile needs no closing.
		_ = r.engine.View(c.Vhost).CloseConnectionFor(c.Address, cmp.Or(r.Header.Get("X-Reason"), engine.ClosedByOperator))
	}
	return r.done(false, nil)
}

func (r *request) channels() ([]mgmt.ChannelReport, error) {
	return gather(r, broker.Monitoring, func(_ string, view engine.View) ([]mgmt.ChannelReport, error) { return view.ChannelReports() })
}

// channelList returns the channels that the user sees, without their consumers.
func (r *request) channelList() ([]mgmt.ChannelReport, error) {
	all, err := r.channels()
	for i := range all {
		all[i].Readers = nil
	}
	return keep(all, func(ch mgmt.ChannelReport) bool { return r.sees(ch.Owner) }), err
}

func getChannels(r *request) error {
	all, err := r.channelList()
	return r.answerPages(rowsOf(all, func(ch mgmt.ChannelReport) string { return ch.Name }), err)
}

func getConsumers(r *request) error {
	channels, err := r.channels()
	if errors.Is(err, errNotInVhost) {
		err = nil // RabbitMQ gives an empty list for another's vhost.
	}
	var all []mgmt.ConsumerReport
	for _, ch := range channels {
		if r.sees(ch.Owner) {
			all = append(all, ch.Readers...)
		}
	}
	return answerList(r, all, err)
}
