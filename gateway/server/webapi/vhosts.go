package webapi

import (
	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/mgmt"
)

func vhostRoutes() []route {
	return []route{
		{"GET vhosts", broker.Management, func(r *request) error {
			all, err := r.vhostReports()
			return r.answerPages(rowsOf(all, func(v mgmt.VhostReport) string { return v.Name }), err)
		}},
		{"GET vhosts/{vhost}", broker.Administrator, func(r *request) error {
			report, err := r.reportOn(r.vhost())
			return answer(r, report, err)
		}},
		{"PUT vhosts/{vhost}", broker.Administrator, putVhost},
		{"DELETE vhosts/{vhost}", broker.Administrator, func(r *request) error {
			return r.deleted(r.vhost().DeleteVhost(r.Context(), r.values["vhost"]))
		}},
	}
}

// reportOn describes a vhost. As in RabbitMQ, a rate comes with its samples only if those were asked for.
func (r *request) reportOn(view engine.View) (mgmt.VhostReport, error) {
	report, err := view.VhostReport()
	if !r.URL.Query().Has("msg_rates_age") {
		report.Stats.DropUnroutable.Samples = nil
	}
	return report, err
}

func (r *request) vhostReports() ([]mgmt.VhostReport, error) {
	return gather(r, broker.Monitoring, func(_ string, view engine.View) ([]mgmt.VhostReport, error) {
		report, err := r.reportOn(view)
		if err != nil {
			return nil, err
		}
		return []mgmt.VhostReport{report}, nil
	})
}

// checkVhostName refuses a name with which no AMQP client could connect.
func checkVhostName(name string) error { return broker.CheckShort("the vhost name", name) }

// putVhost erases the description and tags that the body leaves out, as RabbitMQ does.
func putVhost(r *request) error {
	var given struct {
		mgmt.VhostMetadata
		// Tracing is only checked, since the engine has no firehose.
		Tracing flag `json:"tracing"`
	}
	if err := decode(r, &given); err != nil {
		return err
	}
	spec := broker.Vhost{Name: r.values["vhost"]}
	if err := checkVhostName(spec.Name); err != nil {
		return err
	}
	if given.DefaultQueueType != "undefined" {
		spec.DefaultQueueType = given.DefaultQueueType
	}
	created, err := r.vhost().DeclareVhost(r.Context(), spec)
	if err != nil {
		return err
	}
	tags := append([]string{}, given.Tags...) // Never nil, which would leave the tags as they are.
	settings := &broker.Definitions{Vhost: spec, Description: &given.Description, Tags: tags}
	_, err = r.vhost().Import(r.Context(), []*broker.Definitions{settings})
	return r.done(created, err)
}
