package custom

import "github.com/irsactl/irsactl/internal/facts"

func readPersistentVolume(o *object, into *facts.Snapshot) {
	csi := o.spec().key("csi")
	if csi.key("driver").verbatim() != facts.MountpointDriver {
		return
	}
	volume := o.resource()
	switch choice := csi.get("volumeAttributes.authenticationSource"); choice.verbatim() {
	case "pod":
		volume.Requests = append(volume.Requests, request(facts.FromPod, choice))
	case "", "driver":
		volume.Requests = append(volume.Requests, request(facts.FromController, choice))
	default:
		choice.mustBe("driver or pod")
	}
	if claim := o.spec().key("claimRef"); claim.key("name").verbatim() != "" {
		ref := facts.Ref{Kind: "PersistentVolumeClaim", Name: claim.key("name").text()}
		volume.References = []facts.Reference{{Ref: ref, Namespace: claim.key("namespace").text()}}
	}
	o.add(volume, into)
}

// readClaim links a claim to its volume, which as a manifest may have no claimRef.
func readClaim(o *object, into *facts.Snapshot) {
	if volume := o.spec().key("volumeName").text(); volume != "" {
		claim := o.resource()
		claim.References = []facts.Reference{{Ref: facts.Ref{Kind: "PersistentVolume", Name: volume}}}
		o.add(claim, into)
	}
}
