package policy

import "testing"

func TestAllowingTakesItsResourceAsText(t *testing.T) {
	const resource = `arn:aws:s3:::invoices/"${aws:userid}"`
	parsed, err := ParsePermissions(Allowing(resource, "s3:GetObject"))
	if err != nil {
		t.Fatal(err)
	}
	session := Session{Role: &Role{Identity: []*Document{{Policy: parsed}}}}
	for call, want := range map[Call]Truth{
		{"s3:GetObject", resource}: Yes, {"s3:PutObject", resource}: No, {"s3:GetObject", `arn:aws:s3:::invoices/"other"`}: No,
	} {
		if got := session.Allows(call); got != want {
			t.Errorf("%v: got %v, want %v", call, got, want)
		}
	}
}
