package report

import "testing"

func TestWrappingKeepsACommandWhole(t *testing.T) {
	const text = "add the output of `kubectl get sa -A -o json` to the input, or a lone ` mark and more words"
	for width, want := range map[int]string{
		0:  text + "\n",
		30: "add the output of\n  `kubectl get sa -A -o json`\n  to the input, or a lone `\n  mark and more words\n",
	} {
		p := Printer{Width: width}
		if p.Message(text); p.String() != want {
			t.Errorf("at width %d, got\n%s", width, p.String())
		}
	}
}

func TestALongNameDoesNotWidenATable(t *testing.T) {
	p := Printer{Width: 32}
	p.table([][]string{{"NAME", "USE", "ROLE"}, {"shop/api", "bound", "api"}, {"kube-system/a-long-controller", "unused", "admin"}})
	const want = `NAME      USE     ROLE
shop/api  bound   api
kube-system/a-long-controller
          unused  admin
`
	if p.String() != want {
		t.Errorf("got\n%s", p.String())
	}
}
