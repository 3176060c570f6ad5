//! The layout of MADs, and routes as text.

use mad_core::wire::{
    AttributeId, Class, DirectedPath, DirectedSmp, Mad, Method, PathError, Smp, Status, Tid,
};

#[test]
fn a_directed_smp_has_each_field_in_its_place() {
    let path = "0,1,7".parse().unwrap();
    let mut smp = Smp::directed(Method::SET, AttributeId::PORT_INFO, 0x8000_0003, &path);
    smp.set_m_key(0x1112_1314_1516_1718);
    smp.data_mut().fill(0xdd);
    let mut mad = smp.into_inner();
    mad.set_tid(Tid(0x0102_0304_0506_0708));

    let mut expected = [0; 256];
    expected[..16].copy_from_slice(&[1, 0x81, 1, 2, 0, 0, 0, 2, 1, 2, 3, 4, 5, 6, 7, 8]);
    expected[16..24].copy_from_slice(&[0, 0x15, 0, 0, 0x80, 0, 0, 3]);
    expected[24..32].copy_from_slice(&[0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18]);
    expected[32..36].fill(0xff);
    expected[64..128].fill(0xdd);
    expected[129..131].copy_from_slice(&[1, 7]);
    assert_eq!(mad.as_bytes(), &expected);
    assert_eq!(DirectedSmp::new(&mad).unwrap().path(), Some(path));
}

#[test]
fn the_direction_bit_is_no_part_of_the_status() {
    let mut mad =
        Smp::directed(Method::GET, AttributeId::NODE_INFO, 0, &DirectedPath::LOCAL).into_inner();
    mad.make_response(Status::OK);
    assert!(mad.status().is_ok());
    mad.set_status(Status::UNSUPPORTED);
    assert_eq!(mad.as_bytes()[4..6], [0x80, 0x0c]);
    mad.set_class(Class::SUBNET_ADMIN);
    assert_eq!(mad.status(), Status(0x800c));
}

#[test]
fn responses_are_known_by_method_or_by_the_baseboard_modifier() {
    let is_response = |class, method, modifier| {
        let mut mad = Mad::new(Class(class), 1, Method(method), AttributeId(0));
        mad.set_attribute_modifier(modifier);
        mad.is_response()
    };
    assert!(is_response(3, 0x92, 0) && is_response(1, 7, 0) && is_response(5, 3, 1));
    assert!(!is_response(1, 5, 0) && !is_response(5, 3, 2) && !is_response(7, 3, 1));
}

#[test]
fn a_wrong_length_or_a_view_of_the_wrong_class_is_refused() {
    let lengths = [0, 23, 24, 256, 257].map(|len| Mad::from_slice(&vec![1; len]).is_ok());
    assert_eq!(lengths, [false, false, true, true, false]);
    let lid_routed = Smp::lid_routed(Method::GET, AttributeId::NODE_INFO, 0).into_inner();
    assert!(Smp::new(&lid_routed).is_some() && DirectedSmp::new(&lid_routed).is_none());
    assert!(Smp::new(&Mad::ZERO).is_none());
}

#[test]
fn a_route_is_parsed_or_its_fault_is_named() {
    let parse = |text: &str| text.parse::<DirectedPath>().map(|path| path.to_string());
    assert_eq!(parse("0").unwrap(), "0");
    assert_eq!(parse("0, 1,254").unwrap(), "0,1,254");
    assert!(parse(&format!("0{}", ",1".repeat(63))).is_ok());
    assert_eq!(
        parse(&format!("0{}", ",1".repeat(64))),
        Err(PathError::TooLong)
    );
    for text in ["", "1,3"] {
        assert_eq!(parse(text), Err(PathError::NoLeadingZero));
    }
    for text in ["0,1,", "0,1,0", "0,1,255", "0,1,256", "0,1,x"] {
        assert_eq!(parse(text), Err(PathError::BadPort { hop: 2 }));
    }
}

#[test]
fn a_baseboard_send_is_answered_by_a_send_with_the_modifier_bit() {
    let response = |method| {
        let mut mad = Mad::new(Class::BASEBOARD, 1, method, AttributeId(0));
        mad.make_response(Status::OK);
        (mad.method(), mad.attribute_modifier())
    };
    assert_eq!(response(Method::SEND), (Method::SEND, 1));
    assert_eq!(response(Method::GET), (Method::GET_RESPONSE, 0));
}
