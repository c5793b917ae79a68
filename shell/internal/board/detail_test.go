package board_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
	"stompsh/gateway/server"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/shelltest"
)

func TestADetailHasAllThatShowPrints(t *testing.T) {
	const setUp = `queue declare dead
bind amq.fanout dead
queue declare q x-dead-letter-exchange=amq.fanout
bind amq.headers q id:=9007199254740993
subscribe /amq/queue/q --ack client
send /exchange/amq.headers {"id":9007199254740993} -H id:=9007199254740993 -H priority:3 -H correlation-id:c7 -H persistent:true
expect message
nack --no-requeue
subscribe /amq/queue/dead
expect message
`
	inClassroom(t, setUp, func(t *testing.T, c classroom) {
		v := c.open()
		answer := v.detail(1).Want(t, 200, "id: 9007199254740993 (", "x-death: rejected in q", "it reached q", "dead-lettered from q", `"cut":false`)
		var detail struct{ Lines []string }
		shelltest.NoError(t, json.Unmarshal([]byte(answer.Text), &detail))
		c.Run("show")
		for _, line := range strings.Split(strings.Join(render.Lines(c.Events[0])[1:], "\n"), "\n") {
			name, _, _ := strings.Cut(line, ":")
			isOfDelivery := slices.Contains([]string{"subscription", "message-id", "redelivered", "ack"}, name)
			if !isOfDelivery && !slices.Contains(detail.Lines, line) {
				t.Errorf("no %q in %q", line, detail.Lines)
			}
		}
	})
}

func TestADetailHasTheSectionsOfAMQP10(t *testing.T) {
	const token = "sesame-0123456789"
	inClassroom(t, "queue declare q\nset token "+token, func(t *testing.T, c classroom) {
		client := brokertest.Connect(t, c.Hub.Current.Target.Engine)
		for _, body := range [][]byte{
			amqp10.AppendSection(nil, amqp10.DescribesValue, amqp10.String("hello "+token)),
			amqp10.AppendData(nil, []byte(strings.Repeat("hello ", 2000))),
		} {
			sections := amqp10.Sections{
				Properties:  &amqp10.Properties{Subject: "order.placed " + token},
				Application: amqp10.Map{{Key: amqp10.String("password"), Value: amqp10.Symbol("hunter2")}},
				Body:        body,
			}
			m := brokertest.Must(convert.From10(amqp10.Message{Bare: sections.Append(nil)}))
			m.RoutingKey = "q"
			shelltest.NoError(t, client.Send(m).Err)
		}
		v := c.open()
		v.get("board/state").Want(t, 200, "hello").Lacks(t, "sesame")
		v.detail(1).Want(t, 200, "order.placed ***", "hello ***", "it reached q").Lacks(t, "sesame", "hunter2")
		v.detail(2).Want(t, 200, "order.placed ***", "hello hello", `"cut":true`).Lacks(t, "sesame", "hunter2")
	})
}

func TestADetailHasTheRouteThatWasTakenThen(t *testing.T) {
	const setUp = "queue declare q\nqueue declare other\nbind amq.headers q n:=5\nbind amq.headers other n:=6\nsend /exchange/amq.headers m -H n:=5"
	inClassroom(t, setUp, func(t *testing.T, c classroom) {
		v := c.open()
		v.detail(1).Want(t, 200, "it reached q", `"to":"queue:q"`, "other").Lacks(t, "no queue")
		c.Run("unbind amq.headers q n:=5")
		v.detail(1).Want(t, 200, "it reached q", `"to":"queue:q"`, `"why":[]`)
		v.detail(2).Want(t, 400, "no longer kept")
	})
}

func TestACutBodySaysSoAndShowsNoPartOfASecret(t *testing.T) {
	const token = "sesame-0123456789-abcdefghijklmnopqrstuvwxyz"
	inClassroom(t, "queue declare q\nset token "+token, func(t *testing.T, c classroom) {
		// Among these, the token lies across each place where a label or a body is cut.
		for _, before := range []int{45, 2270, 8180, 10_220} {
			c.Run("send q " + strings.Repeat("x", before) + "${token}" + strings.Repeat("é", 20_000) + " -H password:hunter2")
		}
		v := c.open()
		v.get("board/state").Want(t, 200, "xxx***é").Lacks(t, "sesame")
		for _, m := range v.moves {
			v.detail(m.Number).Want(t, 200, `"cut":true`, "(cut: this is the start of a body of ", "xxxxx", "password: ***").Lacks(t, "sesame", "hunter2")
		}
	})
}

func TestOnlyThoseWhoMayReadSeeMessages(t *testing.T) {
	const setUp = `queue declare q
send q private-text
vhost declare own
user set ann password=chalk-tiger42
permission set ann configure=.* write=.* read=^own
user set bob password=chalk-tiger43
permission set bob configure=.* write=.* read=.*
`
	inClassroom(t, setUp, func(t *testing.T, c classroom) {
		c.open().detail(1).Want(t, 200, "private-text")
		ann := newViewer(t, c.board, server.Visitor{Name: "ann", Vhosts: []string{"/"}}, "/")
		ann.get("board/state").Want(t, 200, `"ready":1`, `"waiting":null`).Lacks(t, "private-text")
		ann.get("board/state?version="+c.open().last.Version).Want(t, 200, `"waiting":null`).Lacks(t, "private-text")
		ann.detail(1).Want(t, 400, "read permission")
		newViewer(t, c.board, server.Visitor{Name: "bob", Vhosts: []string{"/"}}, "/").detail(1).Want(t, 200, "private-text")
		newViewer(t, c.board, server.Visitor{Name: "cy", Vhosts: []string{"own"}}, "/").detail(1).Want(t, 400, "no permission")
		newViewer(t, c.board, administrator, "own").detail(1).Want(t, 400, "no longer kept")
	})
}

func TestASecretInAKeyIsMaskedEvenIfItNeedsEscapes(t *testing.T) {
	const token = "sesame\"01234\\56789\tabcdefghij"
	inClassroom(t, "queue declare q", func(t *testing.T, c classroom) {
		c.Env.Secrets.Learn(token)
		c.Run("bind amq.topic q '#'")
		c.connect("app").Publish(t.Context(), &broker.Message{Exchange: "amq.topic", RoutingKey: "to." + token}, func(broker.Outcome) {})
		v := c.open()
		v.get("board/state").Want(t, 200, "to.***").Lacks(t, "sesame")
		v.detail(1).Want(t, 200, "with key", "to.***").Lacks(t, "sesame")
	})
}

// A student's name can be freed, and then taken by somebody else.
func TestAVhostThatIsMadeAgainShowsNothingOfTheOldOne(t *testing.T) {
	inClassroom(t, "vhost declare ann\nvhost use ann\nqueue declare q\nsend q private-text\nvhost use /", func(t *testing.T, c classroom) {
		earlier := newViewer(t, c.board, administrator, "ann").catchUp()
		earlier.get("board/state?vhost=ann").Want(t, 200, "private-text")
		c.Run("vhost delete ann")
		c.Run("vhost declare ann")
		later := newViewer(t, c.board, server.Visitor{Name: "ann", Vhosts: []string{"ann"}}, "ann")
		later.get("board/state").Want(t, 200, `"queues":[]`)
		earlier.get("board/state?vhost=ann").Want(t, 200).Lacks(t, "private-text")
	})
}
