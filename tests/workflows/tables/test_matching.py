import pytest
from flint import fmpq

import kernlim as kl

PLAIN = "east,north,height\n0,1,2\n3,4,5\n"
BRACKETS = "east (m),north (m),height\n0,1,2\n3,4,5\n"
DESCRIBED = "east,north,height\nEasting,Northing,Elevation\n0,1,2\n3,4,5\n"
TYPED = "east,north,height\nfloat,int,double\n0,1,2\n3,4,5\n"
UNITS = "east,north,height\nm,km,ft\n0,1,2\n3,4,5\n"


@pytest.mark.parametrize(
    ("data", "at"),
    [
        (PLAIN, "height,NORTH,East\n9,8,7\n"),
        (PLAIN, "north [m],east [m]\n8,7\n"),
        (PLAIN, "north,east\nkm,m\n8,7\n"),
        (PLAIN, "# north east\n8 7\n"),
        (PLAIN, "#north,east\n8,7\n"),
        (PLAIN, "id,north,east\n1,8,7\n"),
        (PLAIN, "north east\n1 8 7\n"),
        (PLAIN, "7,8\n"),
        (PLAIN, "Points\n2\nnorth\neast\n8 7\n"),
        (BRACKETS, "north,east\n8,7\n"),
        (BRACKETS.replace(",", " "), "north east\n8 7\n"),
        (UNITS, "north,east\n8,7\n"),
        (UNITS, "north,east\nkm,m\n8,7\n"),
        ("# east north height\n# m km ft\n0 1 2\n3 4 5\n", "north,east\n8,7\n"),
        ("# east,north,height\nm,km,ft\n0,1,2\n3,4,5\n", "north,east\n8,7\n"),
        (DESCRIBED, "north,east\n8,7\n"),
        (DESCRIBED, "Northing,Easting\n8,7\n"),
        ("east,north,height\nrod,rod,chain\n0,1,2\n", "north,east\n8,7\n"),
        ("Pendulum,run,two\nt,h,m\n0,1,2\n", "h,t\n8,7\n"),
        (f"second,field,campaign\n{PLAIN}", "second,field,campaign\nnorth,east,height\n8,7,9\n"),
        ("5,1,2\n3,4,5\n", "north,east\n7,8\n"),
    ],
)
def test_points_are_matched_by_name_or_else_by_position(data, at, read, read_at):
    assert read_at(at, read(data)).points == ((7, 8),)


@pytest.mark.parametrize(
    ("data", "at", "message"),
    [
        (PLAIN, "y,x\n8,7\n", "no column 'east'.* --at-columns"),
        (TYPED, "north,east\nfloat,int\n8,7\n", "different orders"),
        (TYPED, "north,east,height\nfloat,int,double\n8,7,9\n", "is in 'int'"),
        (UNITS, "u,v\nm,km\n7,8\n", "no column 'east'"),
        (PLAIN, "0 1:7\n", "from 0 or from 1"),
        (PLAIN, "east,x\n7,8\n", "no column 'north'"),
        (PLAIN, "east,east,north\n7,7,8\n", "2 columns named 'east'"),
        (PLAIN, "7,8,9\n", "3 columns"),
        (BRACKETS, "east (km),north (m)\n7,8\n", "in 'km'"),
        (UNITS, "east,north\nm,m\n7,8\n", "in 'm'"),
        ("x,X,y\n0,1,2\n", "x,z\n7,8\n", "one column for two"),
        ("east,north,height\nrod,rod,chain\n0,1,2\n", "north,east\nm,m\n8,7\n", "'rod'"),
        ("# Columns: east, north, height\n5 1 2\n", "north,east\n8,7\n", "another order"),
        (PLAIN, "# north then east\n8,7\n", "another order"),
        ("5,1,2\n3,4,5\n", "id,x\n1,8\n", "row number"),
        ("0,1,y\n0.5,1.5,2\n", "1,0\n8,7\n", "--no-at-header or --at-header"),
        ("x,y\n0,1\n", "x\n0,5\n1,5\n", "line 1 could be a title"),
        ("x,y\n0,1\n", "x\n0.5\n#N/D\n", "line 3, column 1"),
        ("x,y\n0,1\n", "0.5\noops\n", "line 2, column 1"),
        ("x;y\n0,5;1\n", "x\n1.234\n", "--at-decimal"),
    ],
)
def test_points_that_cannot_be_matched_are_refused(data, at, message, read, read_at):
    with pytest.raises(kl.InputError, match=message):
        read_at(at, read(data))


def test_each_file_has_its_own_options(read, read_at):
    data = read("10,20,30\n0.5,1,2\n", header=True)
    assert read_at("1,2\n3,4\n", data).points == ((1, 2), (3, 4))
    assert read_at("20,10\n3,4\n", data, header=True).points == ((4, 3),)
    assert read_at("v,u\n3,4\n", data, columns=["u,v"]).points == ((4, 3),)
    assert read_at("1,234;0.5\n", read("0,5;1;2\n", decimal="comma"), decimal="point").points == (
        (1234, fmpq(1, 2)),
    )
    assert read_at("x\n0,5\n", read("x,y\n0,1\n"), decimal="comma").points == ((fmpq(1, 2),),)
